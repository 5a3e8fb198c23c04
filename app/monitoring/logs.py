"""Write each log record as one line of JSON that holds none of the users' data."""

import logging
import traceback
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from app.settings import settings

request_id: ContextVar[bytes] = ContextVar("request_id", default=b"")

_OURS = ("app", "uvicorn")
# Other libraries may put a cell or a column's name into a message, so their blanks are left unfilled.
_QUOTE_NO_DATA = (*_OURS, "distributed.scheduler", "distributed.comm")


def configure_logs() -> None:
    """Each process calls this as it starts."""
    for name in list(logging.root.manager.loggerDict):  # Dask adds handlers of its own as it is imported.
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], True
    logging.getLogger("uvicorn.access").propagate = False  # It would log every query string.
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # So would DBOS, if it found none.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the body; the sender is told.
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith(_OURS))
    handler.setLevel(level := settings().log_level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level)
    warnings.showwarning = _log_warning


class JsonFormatter(logging.Formatter):
    """A record's `extra={"fields": {...}}` become members of its line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": _message(record),
            **getattr(record, "fields", {}),
        }
        if request := request_id.get():
            line["request_id"] = request.decode()
        if record.exc_info and record.exc_info[1]:
            line["exceptions"] = _exceptions(record.exc_info[1])
        return orjson.dumps(line, option=orjson.OPT_UTC_Z).decode()


def _message(record: logging.LogRecord) -> str:
    if isinstance(record.msg, OSError) and record.name.startswith(_OURS):  # such as a port that is taken
        return str(record.msg)
    if not isinstance(record.msg, str):
        return type(record.msg).__name__
    return record.getMessage() if record.name.startswith(_QUOTE_NO_DATA) else record.msg


def _exceptions(error: BaseException | None) -> list[dict[str, Any]]:
    """An error and its causes, each without its message, which often quotes the value that it failed on."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [{"type": type(each).__name__, "errno": getattr(each, "errno", None), "at": _frames(each)} for each in chain]


def _frames(error: BaseException) -> list[str]:
    frames = traceback.walk_tb(error.__traceback__)
    return [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in frames]


def _log_warning(message: object, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any) -> None:
    logging.getLogger(__name__).warning("%s at %s:%d", category.__name__, filename, lineno)
