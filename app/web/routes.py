"""The routes that answer with pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from app.exports.showing import TreeNumber
from app.models.catalog import ReadyModel
from app.offload import offload
from app.web.assets import FILES, PAGE_POLICY, REPORT_POLICY, media_type
from app.web.report.commands import Address
from app.web.report.page import render_report

router = APIRouter()

RuleId = Annotated[int | None, Query(ge=0, description="A rule to show with its path, however few rows it has.")]


@router.get("/", include_in_schema=False)
async def get_page() -> Response:
    return await get_static_file("index.html")


@router.get("/static/{name}", include_in_schema=False)
async def get_static_file(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404)
    # Without no-cache, a browser could mix the modules of two releases.
    return FileResponse(FILES[name], 200, _guarded(PAGE_POLICY) | {"Cache-Control": "no-cache"}, media_type(name))


@router.get("/models/{model}/report", response_class=HTMLResponse, tags=["Explanations"])
async def get_report(model: ReadyModel, request: Request, tree: TreeNumber = 0, rule: RuleId = None) -> Response:
    """One self-contained HTML page about the model, to read or to send on."""
    address = Address(str(request.base_url), needs_key="authorization" in request.headers)
    heavy = model.is_large or model.summary["search"] is not None  # matplotlib draws a search's curves
    page = await offload(render_report, model, address, tree, rule, heavy=heavy)
    return HTMLResponse(page, headers=_guarded(REPORT_POLICY))


def _guarded(policy: str) -> dict[str, str]:
    return {"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff"}
