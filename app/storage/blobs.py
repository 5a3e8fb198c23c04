"""Keep tables and artifacts in a folder or a bucket. A blob appears whole or not at all, and never changes."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname

from obstore.exceptions import BaseError
from obstore.store import S3Store

from app.errors import ServiceError
from app.settings import data_folder, settings

SCRATCH = "scratch"


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A place to write a file before `put`; on the same disk, so that `put` copies nothing."""
        (self.root / SCRATCH).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.root / SCRATCH, ignore_cleanup_errors=True) as folder:
            yield Path(folder, "draft")

    def put(self, key: str, draft: Path) -> None:
        path = self.root / key
        _sync(draft)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
        _sync(path.parent)
        _sync(path.parent.parent)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """A local file that holds the blob. What is mapped from it stays valid afterwards."""
        yield self.root / key

    def delete(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.root / folder)


class Bucket(Folder):
    """Its root is local, and holds only drafts and downloads."""

    def __init__(self, root: Path, url: str) -> None:
        super().__init__(root)
        # The usual 30 s is too short for a large table. As `client_options`, this would hide AWS_ALLOW_HTTP.
        os.environ.setdefault("AWS_TIMEOUT", "10m")
        self._store = S3Store.from_url(url, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=20)})

    def put(self, key: str, draft: Path) -> None:
        with _reaching_bucket():
            self._store.put(key, draft)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        with self.draft() as path:
            with _reaching_bucket(), path.open("wb") as file:
                file.writelines(self._store.get(key))
            yield path

    def delete(self, folder: str) -> None:
        with _reaching_bucket():
            for found in self._store.list(folder):
                self._store.delete([blob["path"] for blob in found])


@cache
def blobs() -> Folder:
    url = settings().storage_url
    if url is None:
        return local_files()
    parts = urlsplit(url)
    if parts.scheme in ("", "file"):
        return Folder(Path(url2pathname(parts.path) if parts.scheme else url).absolute())
    return Bucket(data_folder(), url)


@cache
def local_files() -> Folder:
    """What only this machine needs, wherever the blobs are."""
    return Folder(data_folder())


@contextmanager
def deleted_on_error(folder: str) -> Iterator[None]:
    """For blobs that are written before the record that will own them."""
    try:
        yield
    except Exception:
        with suppress(OSError, ServiceError):
            blobs().delete(folder)
        raise


def sha256_of(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _reaching_bucket() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise ServiceError(503, f"The bucket cannot be used: {str(error).splitlines()[0]}") from error
