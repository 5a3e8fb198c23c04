"""Decide who may ask for what: by their key or, where none is set, by where the request comes from."""

import ipaddress
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from hmac import compare_digest

from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import ServiceError, problem_of
from app.responses import error_response
from app.settings import settings

Headers = dict[bytes, bytes]

PROBES = ("/health", "/ready")
PREDICTS_ONLY = "treeserve.predicts_only"  # in the scope of a request with such a key

_PAGE = re.compile(r"/|/docs/?|/openapi\.json|/(docs/)?static/.+")
_PREDICTION = re.compile(r"/models/[^/]+/(predict|invocations)|/v2(/.*)?")
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._full_keys = [key.get_secret_value().encode() for key in settings().api_keys]
        self._predict_keys = [key.get_secret_value().encode() for key in settings().predict_keys]
        self._check = self._check_key if self._full_keys or self._predict_keys else _check_source

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in PROBES:
            try:
                self._check(scope, dict(scope["headers"]))
            except ServiceError as refusal:
                return await error_response(scope["path"], problem_of(refusal), refusal.headers)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        authorization = headers.get(b"authorization", b"")
        key = authorization[7:].strip() if authorization[:7].lower() == b"bearer " else b""
        if _is_among(key, self._full_keys):
            return
        scope[PREDICTS_ONLY] = predicts_only = _is_among(key, self._predict_keys)
        if (predicts_only and _PREDICTION.fullmatch(scope["path"])) or _is_page(scope):
            return
        if predicts_only:
            raise ServiceError(403, "This key is for predictions only. Use one of TREESERVE_API_KEYS.")
        fault = "The key is not one of this service's." if key else "This service needs a key."
        raise ServiceError(401, f"{fault} Send the header 'Authorization: Bearer KEY'.", _CHALLENGE)


def _is_among(given: bytes, keys: list[bytes]) -> bool:
    """Takes as long however much of a key is right."""
    found = False
    for key in keys:
        found |= compare_digest(given, key)
    return found


def _is_page(scope: Scope) -> bool:
    return scope["method"] in ("GET", "HEAD") and bool(_PAGE.fullmatch(scope["path"]))


def _check_source(scope: Scope, headers: Headers) -> None:
    """With no key, any page open in the user's browser could otherwise use the service, or rebind its name to it."""
    host = headers.get(b"host", b"")
    if not _is_allowed_host(host):
        raise ServiceError(
            403,
            f"This service does not answer to the name {host.decode('latin-1')!r}. "
            "Add it to TREESERVE_ALLOWED_HOSTS, or set TREESERVE_API_KEYS.",
        )
    if site := headers.get(b"sec-fetch-site"):
        is_link = headers.get(b"sec-fetch-dest") == b"document" and _is_page(scope)
        is_foreign = site not in (b"same-origin", b"none") and not is_link
    else:  # Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
        is_foreign = b"origin" in headers and headers[b"origin"].partition(b"://")[2].lower() != host.lower()
    if is_foreign:
        raise ServiceError(403, "A page of another site may not use a service that has no TREESERVE_API_KEYS.")


@lru_cache(maxsize=64)
def _is_allowed_host(host: bytes) -> bool:
    name = re.sub(r":\d*$", "", host.decode("latin-1").lower())
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return "." not in name or any(fnmatchcase(name, pattern.lower()) for pattern in settings().allowed_hosts)
    return True
