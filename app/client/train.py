"""Send a file for training, and follow its job with a progress bar."""

import json
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from app.client.connection import given, printable
from app.client.summary import summary_lines
from app.client.upload import upload

_POLL_SECONDS = 0.25

Model = dict[str, Any]


def train_on_file(client: httpx.Client, file: Path, fields: dict[str, Any], read: dict[str, list[str]]) -> None:
    console = Console(stderr=True)
    columns = "{task.description:<12}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        bar.add_task("sending", total=None)
        model = _follow(client, _submit(client, file, fields, read), bar)
    if model["status"] != "ready":
        raise SystemExit(printable(model["error"]["detail"]) if model["error"] else "The job was cancelled.")
    for line in summary_lines(model, str(client.base_url).rstrip("/")):
        print(printable(line))


def _submit(client: httpx.Client, file: Path, fields: dict[str, Any], read: dict[str, list[str]]) -> Model:
    form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given(fields).items()}
    with upload(file) as table:
        return dict(client.post("/models", params=read, data=form, files={"data": table}).json())


def _follow(client: httpx.Client, model: Model, bar: Progress) -> Model:
    """The Model once its job has ended. Ctrl-C cancels the job."""
    path = f"/models/{model['id']}"
    try:
        while model["status"] in ("queued", "running"):
            progress = model["progress"]
            bar.update(
                bar.task_ids[0], description=progress["stage"], completed=progress["done"], total=progress["total"]
            )
            model = client.get(path, params={"wait": _POLL_SECONDS}).json()
    except KeyboardInterrupt:
        return dict(client.post(f"{path}/cancel").json())
    return model
