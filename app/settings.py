"""Every setting, read from `TREESERVE_` variables so that all of the service's processes agree."""

import ipaddress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import joblib
from platformdirs import user_data_path
from pydantic import BeforeValidator, ByteSize, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

PREFIX = "TREESERVE_"


def _split_at_commas(given: Any) -> Any:
    return [part.strip() for part in given.split(",") if part.strip()] if isinstance(given, str) else given


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split_at_commas)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: PositiveInt = 1
    data_dir: Path = user_data_path("treeserve")

    database_url: str | None = Field(None, repr=False)
    storage_url: str | None = None
    scheduler: str | None = None
    cluster_certificate: Path | None = None

    api_keys: Keys = []
    predict_keys: Keys = []
    allow_anonymous: bool = False
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split_at_commas)] = []
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    threads: PositiveInt = Field(default_factory=joblib.cpu_count)
    concurrent_jobs: PositiveInt = 2
    niceness: int = Field(10, ge=0, le=19)
    shutdown_seconds: PositiveInt = 20

    max_upload_bytes: ByteSize = ByteSize(2 << 30)
    max_json_bytes: ByteSize = ByteSize(256 << 20)
    max_columns: PositiveInt = 20_000
    max_classes: int = Field(1000, ge=2, le=2**16 - 1)
    max_trees: PositiveInt = 10_000
    max_candidates: PositiveInt = 10_000
    max_queued_jobs: PositiveInt = 1000
    max_job_seconds: PositiveFloat = 24 * 3600
    max_job_memory_bytes: ByteSize | None = None
    max_loaded_models: PositiveInt = 100


@cache
def settings() -> Settings:
    return Settings()


def data_folder(*parts: str) -> Path:
    """A folder under DATA_DIR, made if it is not there."""
    folder = settings().data_dir.expanduser().absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
