"""Give each request an id, count it, and log it."""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.monitoring.logs import request_id
from app.monitoring.tally import tally

logger = logging.getLogger(__name__)

_ID_HEADER = b"x-request-id"
_USABLE_ID = re.compile(rb"[\w.:=+/-]{1,128}")

# A line costs about as much as a prediction. So these are logged only at debug, unless they fail or are slow.
_FREQUENT = ("/predict", "/invocations", "/infer", "/health", "/ready", "/live", "/metrics")
_SLOW_SECONDS = 1


class Monitor:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._new_ids = map((secrets.token_hex(6).encode() + b"-%x").__mod__, itertools.count())
        self._logs_all = logger.isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = perf_counter(), 500
        given = dict(scope["headers"]).get(_ID_HEADER)
        request_id.set(own_id := given if given and _USABLE_ID.fullmatch(given) else next(self._new_ids))

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message["headers"], (_ID_HEADER, own_id)]
            return send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - start
            route = scope["route"].path if "route" in scope else "none"
            tally.count_request((scope["method"], route, status), seconds)
            if status >= 400 or seconds > _SLOW_SECONDS or self._logs_all or not route.endswith(_FREQUENT):
                _log(scope, route, status, seconds)


def _log(scope: Scope, route: str, status: int, seconds: float) -> None:
    """Never the query, and the path only once it has proved to hold nothing but ids and aliases."""
    fields = {"method": scope["method"], "route": route, "status": status, "seconds": round(seconds, 6)}
    if status < 300:
        fields["path"] = scope["path"]
    logger.log(logging.ERROR if status >= 500 else logging.INFO, "Request", extra={"fields": fields})
