"""Show what a model's search tried."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from app.errors import ServiceError
from app.models.catalog import ReadyModel
from app.models.files import load_search
from app.offload import offload
from app.responses import JSON
from core.evaluate.curve import Curve, curve_of
from core.report import SearchResult

router = APIRouter(prefix="/models/{model}", tags=["tuning"])

_PICTURES = {"svg": "image/svg+xml", "png": "image/png"}

Param = Annotated[
    str | None, Query(description="The parameter along the curve; by default the one that takes the most values.")
]
CurveFormat = Annotated[Literal["svg", "png", "json"], Query(description="A picture, or the numbers behind it.")]


@router.get("/search", response_model=SearchResult)
def list_candidates(model: ReadyModel) -> Response:
    """Every candidate of the model's search with its scores, in the grid's order."""
    return Response(_stored_search(model.id), media_type=JSON)


@router.get("/curve", response_model=Curve, responses={200: {"content": {media: {} for media in _PICTURES.values()}}})
async def show_curve(model: ReadyModel, param: Param = None, format: CurveFormat = "svg") -> Response:
    """Training against validation score over one parameter, with a line for each combination of the others."""
    title = f"{model.summary['algorithm']} predicting {model.schema.target.name}"
    content = await offload(render_curve, model.id, title, param, format, heavy=format in _PICTURES)
    return Response(content, media_type=_PICTURES.get(format, JSON))


def render_curve(model_id: str, title: str, param: str | None, curve_format: str) -> bytes:
    curve = curve_of(SearchResult.model_validate_json(_stored_search(model_id)), param)
    if curve_format not in _PICTURES:
        return curve.model_dump_json().encode()
    from app.tuning.plot import draw_curve

    return draw_curve(curve, title, curve_format)


def _stored_search(model_id: str) -> bytes:
    if (search := load_search(model_id)) is None:
        example = '"search": {"grid": {"max_depth": [2, 3, 4]}}'
        reason = "it was imported, or trained without a search"
        raise ServiceError(404, f"Model {model_id} has no candidates: {reason}. Train one with {example}.")
    return search
