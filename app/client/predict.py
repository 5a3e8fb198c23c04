"""Send a file for prediction, and pass the answer on as it arrives."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from app.client.connection import given, printable
from app.client.upload import upload

_UNWRITTEN = {".arff", ".arrow", ".feather", ".gz", ".json", ".jsonl", ".ods", ".tsv", ".xls", ".xlsx"}


def predict_file(client: httpx.Client, model: str, file: Path, output: Path | None, options: dict[str, Any]) -> None:
    """`output` is opened only once the service has answered, so a refusal leaves an earlier file whole."""
    if output and output.exists() and output.samefile(file):
        raise SystemExit(f"The predictions would overwrite {file}. Choose another --output.")
    suffix = output.suffix.lower() if output else ""
    if suffix in _UNWRITTEN:
        raise SystemExit(f"Predictions cannot be written as {suffix}. End --output in .csv or .parquet.")
    query = given(options) | {"format": "parquet" if suffix == ".parquet" else "csv"}
    with (
        upload(file) as table,
        client.stream(
            "POST", f"/models/{quote(model, safe='')}/predict", params=query, files={"data": table}
        ) as answer,
        output.open("wb") if output else nullcontext(sys.stdout.buffer) as destination,
    ):
        destination.writelines(answer.iter_bytes())
    for warning in json.loads(answer.headers.get("Treeserve-Warnings", "[]")):
        print(f"Warning: {printable(warning)}", file=sys.stderr)
