"""Split a form into its file and its fields, and read each field's text as the type that the route declares."""

import os
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import orjson
from pydantic import BaseModel
from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File

from app.intake.upload import LARGE_BYTES, Upload
from app.settings import settings
from core.errors import InputError

Texts = dict[str, list[str]]


def split_multipart(upload: Upload) -> tuple[Texts, bytes | Path | None]:
    parts: dict[str, list[bytes | Path]] = defaultdict(list)

    def on_field(field: Field) -> None:
        parts[(field.field_name or b"").decode(errors="replace")].append(field.value or b"")

    def on_file(file: File) -> None:
        held = file.file_object
        content = held.getvalue() if isinstance(held, BytesIO) else Path(os.fsdecode(file.actual_file_name or b""))
        if content or file.file_name:  # A browser sends an empty part for a file that was not chosen.
            parts[(file.field_name or b"").decode(errors="replace")].append(content)
        file.close()

    folder = str(upload.scratch) if isinstance(upload.body, Path) else None
    config = {"UPLOAD_DIR": folder, "UPLOAD_DELETE_TMP": False, "MAX_MEMORY_FILE_SIZE": LARGE_BYTES}
    config |= {"MAX_FIELDS": 2 * settings().max_columns, "MAX_FIELD_SIZE": settings().max_json_bytes}
    try:
        parser = create_form_parser({"Content-Type": upload.content_type.encode("latin-1")}, on_field, on_file, config)
        with upload.open() as body:
            while chunk := body.read(LARGE_BYTES):
                parser.write(chunk)
        parser.finalize()
    except FormParserError as error:
        raise InputError(f"The multipart form cannot be read: {error}.") from None
    files = parts.pop("data", [])
    if len(files) > 1:
        raise InputError(f"The form has {len(files)} parts named data. Send one table.", ("data",))
    return {name: [_text(name, part) for part in each] for name, each in parts.items()}, next(iter(files), None)


def form_values(texts: Texts, fields: type[BaseModel]) -> dict[str, Any]:
    """An empty field is one that was left out."""
    values = {}
    for name, given in texts.items():
        kinds = _kinds(fields.model_fields[name].annotation) if name in fields.model_fields else {str}
        if filled := [text for text in given if text]:
            values[name] = _value(name, filled, kinds)
    return values


def _text(name: str, part: bytes | Path) -> str:
    try:
        if isinstance(part, bytes):
            return part.decode()
    except UnicodeDecodeError:
        pass
    raise InputError(f"The form's field {name!r} is not a short text. A table goes in the field named data.", (name,))


def _value(name: str, texts: list[str], kinds: set[Any]) -> Any:
    text = texts[-1]
    if kinds == {str}:
        return text
    if kinds == {list} and (len(texts) > 1 or not text.lstrip().startswith("[")):
        return texts
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if not text.lstrip().startswith(("{", "[")):
            return text
        raise InputError(
            f"The field {name} is not valid JSON: {error.msg}. If it held a ';', curl's -F cut it there: "
            "use --form-string.",
            (name,),
        ) from None


def _kinds(annotation: Any) -> set[Any]:
    """The outermost types that a field may have, None aside."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _kinds(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return {kind for member in get_args(annotation) for kind in _kinds(member)} - {NoneType}
    return {origin or annotation}
