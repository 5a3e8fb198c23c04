"""Receive a request's body without looking into it: a small one into memory, a large one onto disk."""

import re
import shutil
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Annotated, Any

from anyio import open_file, to_thread
from fastapi import Depends, Request, Response

from app.access import PREDICTS_ONLY
from app.errors import ServiceError
from app.names import new_id
from app.responses import JSON, whole_response
from app.settings import settings
from app.storage.blobs import SCRATCH, local_files
from core.data.options import ReadOptions

LARGE_BYTES = 1 << 20  # Reading more than this would hold the GIL long enough to delay predictions.

_FORM_OVERHEAD_BYTES = 1 << 20
_GZIP_START = b"\x1f\x8b\x08"
_NAMES_A_DATASET = re.compile(rb'dataset["=]')


@dataclass(frozen=True)
class Upload:
    body: bytes | Path
    content_type: str
    is_gzipped: bool  # by its Content-Encoding
    read: dict[str, Any]  # the options of `read` that the query gives
    predicts_only: bool  # whether that is all that the sender's key allows
    _scratch: Path

    @property
    def scratch(self) -> Path:
        """A folder that lasts until the answer has been sent. Made on first use: a small request needs no disk."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self._scratch

    @property
    def is_large(self) -> bool:
        """A binary file holds many times the cells of a text as long, and gzip up to a thousand times."""
        if isinstance(self.body, Path):
            return True
        return _GZIP_START in self.body or (len(self.body) > LARGE_BYTES // 8 and b"\0" in self.body)

    @property
    def has_many_rows(self) -> bool:
        """For a route that goes through the rows: a few bytes may name a large dataset."""
        return self.is_large or (isinstance(self.body, bytes) and bool(_NAMES_A_DATASET.search(self.body)))

    @property
    def media_type(self) -> str:
        return media_type(self.content_type)

    def open(self) -> IO[bytes]:
        return BytesIO(self.body) if isinstance(self.body, bytes) else self.body.open("rb")

    def answer(self, chunks: Iterable[bytes], content_type: str) -> Response:
        return whole_response(chunks, content_type, self.scratch / "answer")


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def too_large(is_json: bool) -> ServiceError:
    if is_json:
        limit = f"{settings().max_json_bytes:,} bytes (TREESERVE_MAX_JSON_BYTES). Send the table as CSV or Parquet"
        return ServiceError(413, f"The JSON is larger than {limit}.")
    limit = f"{settings().max_upload_bytes:,} bytes (TREESERVE_MAX_UPLOAD_BYTES)"
    return ServiceError(413, f"The body is larger than {limit}.")


async def small_body(request: Request) -> bytes:
    """For a route that takes no table."""
    body = await _first_bytes(request.stream())
    if len(body) > LARGE_BYTES:
        raise ServiceError(413, f"The body is larger than the {LARGE_BYTES:,} bytes that this route takes.")
    return body


async def _receive(request: Request) -> AsyncIterator[Upload]:
    content_type = request.headers.get("content-type", "")
    read: dict[str, Any] = {
        name: value for name, value in request.query_params.items() if name in ReadOptions.model_fields
    }
    if "missing" in read:
        read["missing"] = request.query_params.getlist("missing")
    is_gzipped = request.headers.get("content-encoding", "").lower() == "gzip"
    scratch = local_files().root / SCRATCH / new_id("request")
    try:
        body = await _spool(request, media_type(content_type), scratch)
        yield Upload(body, content_type, is_gzipped, read, request.scope.get(PREDICTS_ONLY, False), scratch)
    finally:
        if scratch.exists():
            await to_thread.run_sync(shutil.rmtree, scratch)


async def _spool(request: Request, kind: str, scratch: Path) -> bytes | Path:
    limit = settings().max_json_bytes if kind == JSON else settings().max_upload_bytes
    allowed = limit + (_FORM_OVERHEAD_BYTES if kind == "multipart/form-data" else 0)
    if int(request.headers.get("content-length", 0)) > allowed:
        raise too_large(kind == JSON)
    stream = request.stream()
    part = await _first_bytes(stream)
    if len(part) <= min(LARGE_BYTES, allowed):
        return part
    scratch.mkdir(parents=True)
    async with await open_file(scratch / "body", "wb") as file:
        while part:
            allowed -= len(part)
            if allowed < 0:
                raise too_large(kind == JSON)
            await file.write(part)
            part = await _first_bytes(stream)
    return scratch / "body"


async def _first_bytes(stream: AsyncIterator[bytes]) -> bytes:
    """Just over LARGE_BYTES of the stream, or all that is left of it."""
    chunks, size = [], 0
    async for chunk in stream:
        chunks.append(chunk)
        size += len(chunk)
        if size > LARGE_BYTES:
            break
    return b"".join(chunks)


Received = Annotated[Upload, Depends(_receive)]
