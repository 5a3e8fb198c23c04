"""Answer small JSON predictions on the event loop, with no routing, no thread and no database.

This is only a short cut. Whatever it cannot answer with a 200 goes on, unchanged, to the route.
"""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl

import orjson
from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.models.catalog import catalog
from app.models.served import ServedModel
from app.monitoring.tally import tally
from app.predictions.batch import accepted_format
from app.predictions.inference import PredictOptions, as_json, infer
from app.responses import to_json
from app.settings import settings

# Together these keep one request's hold on the event loop to about a millisecond.
_MOST_BYTES = 32 << 10
_MOST_TREE_WALKS = 10_000

_PREFIX, _SUFFIX = "/models/", "/predict"
_ROUTE = SimpleNamespace(path=f"{_PREFIX}{{model}}{_SUFFIX}")  # as the router would tell the metrics
_JSON_HEADER = (b"content-type", b"application/json")
_SHORT_CUT_OPTIONS = {"allow_absent", "unseen", "threshold", "probabilities"}


class FastPredictions:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._most_bytes = min(_MOST_BYTES, settings().max_json_bytes, settings().max_upload_bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if not (path.endswith(_SUFFIX) and path.startswith(_PREFIX) and scope["method"] == "POST"):
            return await self._app(scope, receive, send)
        model = catalog.current(path[len(_PREFIX) : -len(_SUFFIX)])
        options = _options(scope["query_string"])
        if model is None or not model.is_loaded or options is None or not self._is_small_json(scope["headers"]):
            return await self._app(scope, receive, send)
        message = await receive()
        while message.get("more_body"):
            more = await receive()
            message = {**more, "body": message["body"] + more.get("body", b"")}
        answer = _answer(model, message.get("body", b""), options)
        if answer is None:
            return await self._app(scope, _replaying(message, receive), send)
        scope["route"] = _ROUTE
        headers = [_JSON_HEADER, (b"content-length", b"%d" % len(answer))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": answer})

    def _is_small_json(self, headers: list[tuple[bytes, bytes]]) -> bool:
        is_small = False
        for name, value in headers:
            if name == b"content-length":
                is_small = int(value) <= self._most_bytes
            elif name in (b"accept", b"content-type", b"content-encoding") and not _allows_json(name, value):
                return False
        return is_small


@lru_cache(maxsize=64)
def _allows_json(header: bytes, value: bytes) -> bool:
    if header == b"accept":
        return accepted_format(value.decode("latin-1")) == "json"
    return header == b"content-type" and not value.lower().startswith((b"multipart/", b"text/csv"))


@lru_cache(maxsize=64)
def _options(query: bytes) -> PredictOptions | None:
    given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    try:
        return PredictOptions.model_validate(given) if given.keys() <= _SHORT_CUT_OPTIONS else None
    except ValidationError:
        return None


def _answer(model: ServedModel, body: bytes, options: PredictOptions) -> bytes | None:
    try:
        rows = _rows(orjson.loads(body))
        if not rows or (len(rows) > 1 and len(rows) * model.summary["size"]["trees"] > _MOST_TREE_WALKS):
            return None
        encoded = model.encoder.records(
            rows, allow_absent=options.allow_absent, refuse_unseen=options.unseen == "error"
        )
        answer = to_json(as_json(model, infer(model, encoded.columns, options), encoded.warnings))
    except Exception:  # The route meets it again, and words it.
        return None
    tally.count_rows(model.id, len(rows), encoded.unknown_values())
    return answer


def _rows(value: Any) -> list[Any] | None:
    """The rows of a bare record, a bare list, or a list under `data`."""
    if type(value) is dict:
        if "data" not in value:
            return None if "dataset" in value or "columns" in value else [value]
        value = value["data"] if len(value) == 1 else None
    return value if type(value) is list else None


def _replaying(message: Message, receive: Receive) -> Receive:
    unread = [message]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
