"""Refuse a query parameter that a route does not have: a misspelt `threshold` must not be passed over in silence."""

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header, Path
from fastapi.routing import APIRoute

from core.errors import InputError, did_you_mean

_OTHERS = Header, Path


async def refuse_unknown_query(request: Request) -> None:
    if not request.query_params:
        return
    known = _query_names(request.scope["route"])
    for name in request.query_params:
        if name not in known:
            hint = did_you_mean(name, known) or f" It has {', '.join(known) or 'none'}."
            raise InputError(f"This route has no query parameter {name!r}.{hint}", ("query", name))


def _query_names(route: APIRoute) -> list[str]:
    """The fields of a query's model carry no mark of where they stand, so the others are the ones to tell."""
    declared = [field.alias for field in get_flat_params(route.dependant) if not isinstance(field.field_info, _OTHERS)]
    return declared + [parameter["name"] for parameter in (route.openapi_extra or {}).get("parameters", [])]
