"""Find a request's fields and its table, however they were sent. All of this blocks: call it through `offload`."""

import gzip
import re
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import orjson
from pydantic import Field

from app.datasets.records import dataset_folder, find_dataset, load_table
from app.errors import ServiceError
from app.intake.forms import form_values, split_multipart
from app.intake.upload import LARGE_BYTES, Upload, too_large
from app.limits import table_limits
from app.settings import settings
from app.storage.blobs import sha256_of
from app.tables.documents import parse_json
from app.tables.read import read_data, read_table
from core.data.options import ReadOptions
from core.data.raw import RawTable
from core.data.schema import Frozen
from core.errors import InputError, did_you_mean

CURLS_DEFAULT = "application/x-www-form-urlencoded"

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{|\[\s*([\[\]{"\d-]|null|true|false|NaN|$))')
_LINE_END_OR_BINARY = re.compile(rb"[\x00-\x08\n\r]")
_STRIPPED = "curl's -d @file may have stripped its line ends: use --data-binary @file."
_HOW_TO_SEND = "Send one under data, as in curl -F data=@table.csv, or name a stored one under dataset."


class TableFields(Frozen):
    """What may come beside any table. A route with more fields extends it."""

    dataset: str | None = Field(None, description="The id of a stored table, in place of `data`.")
    read: ReadOptions = Field(ReadOptions(), description="How the table is written, where detection gets it wrong.")


@dataclass(frozen=True)
class Posted[Fields: TableFields]:
    fields: Fields
    file: bytes | Path | None
    data: Any  # a JSON value

    def raw(self, positional: list[str] | None = None) -> RawTable:
        """`positional` names the cells of rows that come with no names."""
        if self.fields.dataset is not None:
            return load_table(dataset_folder(find_dataset(self.fields.dataset).id)).raw()
        if self.file is not None:
            return read_table(self.file, self.fields.read, table_limits())
        if (
            positional is not None
            and isinstance(self.data, list)
            and not (self.data and isinstance(self.data[0], dict))
        ):
            return RawTable.of_rows(positional, self.data, self.fields.read)
        return read_data(self.data, self.fields.read, table_limits())

    def sha256(self) -> str:
        """Of a file as it was sent, or of JSON data written compactly."""
        if self.fields.dataset is not None:
            return str(find_dataset(self.fields.dataset).summary["sha256"])
        try:
            return sha256_of(orjson.dumps(self.data) if self.file is None else self.file)
        except orjson.JSONEncodeError:  # a whole number of more than 64 bits
            return sha256_of(ascii(self.data).encode())


def read_request[Fields: TableFields](upload: Upload, fields: type[Fields], *, bare: bool = False) -> Posted[Fields]:
    """`bare` takes a lone JSON object for a record. A route that requires a field takes no file as the raw body."""
    values, file = _split(_inflated(upload), fields, bare)
    data = values.pop("data", None)
    if isinstance(read := values.get("read") or {}, dict):
        values["read"] = upload.read | read
    _check_values(values, ["data", *fields.model_fields])
    posted = Posted(fields.model_validate(values), file, data)
    if posted.fields.dataset is not None and upload.predicts_only:  # With `keep`, it could read any of them.
        raise ServiceError(403, "This key is for predictions only, and may not read datasets. Send the rows.")
    has_data = file is not None or data is not None
    if has_data == (posted.fields.dataset is not None):
        fault = "Send either data or dataset, not both." if has_data else f"The request has no table. {_HOW_TO_SEND}"
        raise InputError(fault, ("data",))
    return posted


def read_json(upload: Upload) -> Any:
    """For a route that takes one JSON document: the body, or a form's file."""
    upload = _inflated(upload)
    return _parse_json((split_multipart(upload)[1] or b"") if _is_multipart(upload) else upload.body)


def read_whole_body(upload: Upload) -> bytes:
    """For a route whose body is JSON with more after it."""
    return _in_memory(_inflated(upload).body)


def _split[Fields: TableFields](
    upload: Upload, fields: type[Fields], bare: bool
) -> tuple[dict[str, Any], bytes | Path | None]:
    if _is_multipart(upload):
        texts, file = split_multipart(upload)
        if isinstance(file, bytes) and re.fullmatch(rb"[^\x00-\x1f,{\[]{1,200}\.\w{2,7}", file):
            raise InputError("data holds a file's name, not the file. With curl, write -F data=@NAME.", ("data",))
        return form_values(texts, fields), file
    with upload.open() as body:
        head = body.read(LARGE_BYTES)
    if not head.strip():
        raise InputError(f"The request has no table. {_HOW_TO_SEND}", ("data",))
    is_one_line = not _LINE_END_OR_BINARY.search(head)
    needs_fields = any(field.is_required() for field in fields.model_fields.values())
    if _JSON_START.match(head) and (needs_fields or not _is_declared_a_file(upload)):
        if needs_fields or not _is_json_lines(head):
            return _from_json(_parse_json(upload.body), fields, bare), None
    elif upload.media_type == CURLS_DEFAULT and is_one_line:
        texts = parse_qs(head.decode(errors="replace"), keep_blank_values=True)
        if b"=" in head and texts.keys() & fields.model_fields.keys():
            return form_values(texts, fields), None
        raise InputError(f"The body is one line, and not JSON. If it is a table, {_STRIPPED}", ("data",))
    elif needs_fields:
        raise InputError("This route takes JSON or a form, as in curl -F data=@table.csv -F target=COLUMN.")
    return {}, upload.body


def _check_values(values: dict[str, Any], known: list[str]) -> None:
    try:
        orjson.dumps(values)
    except orjson.JSONEncodeError as error:
        raise InputError(f"The request's fields hold a value that cannot be stored: {error}.") from None
    for name in values.keys() - known:
        hint = did_you_mean(name, known) or f" The fields are {', '.join(known)}; other options go in the query."
        raise InputError(f"Unknown field {name!r}.{hint}", (name,))


def _from_json[Fields: TableFields](value: Any, fields: type[Fields], bare: bool) -> dict[str, Any]:
    if not isinstance(value, dict) or _is_columns_and_rows(value):
        return {"data": value}
    names_a_dataset = "dataset" in value and value.keys() <= fields.model_fields.keys()
    is_record = bare and not names_a_dataset and not isinstance(value.get("data"), list | dict)
    return {"data": [value]} if is_record else value


def _is_columns_and_rows(value: dict[str, Any]) -> bool:
    return (
        isinstance(value.get("columns"), list)
        and isinstance(value.get("rows", value.get("data")), list)
        and "target" not in value
    )


def _in_memory(body: bytes | Path) -> bytes:
    if (len(body) if isinstance(body, bytes) else body.stat().st_size) > settings().max_json_bytes:
        raise too_large(is_json=True)
    return body if isinstance(body, bytes) else body.read_bytes()


def _parse_json(body: bytes | Path) -> Any:
    text = _in_memory(body).removeprefix(_BYTE_ORDER_MARK)
    try:
        return parse_json(text, "The JSON body")
    except InputError as error:
        if b"\n" in text or b"}{" not in text:
            raise
        raise InputError(f"{error} If it is JSON Lines, {_STRIPPED}", error.loc) from None


def _is_multipart(upload: Upload) -> bool:
    return upload.media_type == "multipart/form-data"


def _is_declared_a_file(upload: Upload) -> bool:
    return upload.media_type == "text/csv" or upload.read.get("format", "json") != "json"


def _is_json_lines(head: bytes) -> bool:
    """No one JSON document has a line that ends an object, and then one that starts another with no comma."""
    return bool(re.search(rb"\}[ \t\r]*\n\s*\{", head))


def _inflated(upload: Upload) -> Upload:
    if not upload.is_gzipped:
        return upload
    path = upload.scratch / "inflated"
    try:
        with upload.open() as packed, gzip.open(packed) as source, path.open("wb") as file:
            while chunk := source.read(LARGE_BYTES):
                if file.tell() + len(chunk) > settings().max_upload_bytes:
                    raise too_large(is_json=False)
                file.write(chunk)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError("Content-Encoding says gzip, but the body is not a whole gzip stream.") from None
    return replace(upload, body=path, is_gzipped=False)
