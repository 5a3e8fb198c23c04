"""The routes that show a model as rules and as pictures."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse

from app.errors import ServiceError
from app.exports.files import ScratchFile, json_chunks, within_limit
from app.exports.schemas import TermRules, TreeRules, VoteRules
from app.models.catalog import ReadyModel
from app.models.served import ServedModel
from app.offload import offload
from app.responses import JSON, whole_response
from core.export.bodies import exporter_of
from core.export.picture import PictureFormat, render

router = APIRouter(prefix="/models/{model}", tags=["Explanations"])

TreeNumber = Annotated[int, Query(ge=0, description="Which of an ensemble's trees, counting from 0.")]
MaxDepth = Annotated[int | None, Query(ge=0, description="Draw only this many splits from the root.")]
RulesFormat = Literal["json", "text"]

_TEXT = "text/plain"


class SvgResponse(Response):
    media_type = "image/svg+xml"


class PngResponse(Response):
    media_type = "image/png"


@router.get("/rules", response_model=TreeRules | VoteRules | TermRules, responses={200: {"content": {_TEXT: {}}}})
async def get_rules(
    model: ReadyModel,
    path: ScratchFile,
    format: Annotated[RulesFormat, Query(description="JSON, or one line of text for each rule.")] = "json",
    tree: TreeNumber = 0,
) -> Response:
    """If-then rules that give what the model predicts; for MARS, its terms."""
    return await offload(_rules, model, path, format, tree, heavy=model.is_large)


@router.get("/dot", response_class=PlainTextResponse)
async def get_dot(model: ReadyModel, tree: TreeNumber = 0, max_depth: MaxDepth = None) -> str:
    """The tree as Graphviz text, whole unless `max_depth` is given."""
    return await offload(_dot, model, tree, max_depth, False, heavy=model.is_large)


@router.get("/svg", response_class=SvgResponse)
async def get_svg(model: ReadyModel, tree: TreeNumber = 0, max_depth: MaxDepth = None) -> Response:
    """The tree as an SVG picture. A large tree is cut to a depth that can be read, and says so."""
    return SvgResponse(await offload(_draw, model, tree, max_depth, "svg", heavy=True))


@router.get("/png", response_class=PngResponse)
async def get_png(model: ReadyModel, tree: TreeNumber = 0, max_depth: MaxDepth = None) -> Response:
    """The same picture as a PNG."""
    return PngResponse(await offload(_draw, model, tree, max_depth, "png", heavy=True))


def _rules(served: ServedModel, path: Path, format: RulesFormat, tree: int) -> Response:
    model = served.model
    if format == "json":
        chunks = json_chunks(exporter_of(model).rules(model, tree))
    else:
        chunks = (f"{line}\n".encode() for line in exporter_of(model).rules_text(model, tree))
    limited = within_limit(chunks, "Train a smaller tree, with max_depth or min_samples_leaf.")
    return whole_response(limited, JSON if format == "json" else _TEXT, path)


def _dot(served: ServedModel, tree: int, max_depth: int | None, for_picture: bool) -> str:
    return exporter_of(served.model).dot(served.model, tree, max_depth, for_picture)


def _draw(served: ServedModel, tree: int, max_depth: int | None, format: PictureFormat) -> bytes:
    try:
        return render(_dot(served, tree, max_depth, for_picture=True), format)
    except ImportError as error:
        advice = "Install the libraries that docs/deployment.md lists, or draw /dot elsewhere."
        raise ServiceError(503, f"Graphviz cannot be loaded on this server: {error}. {advice}") from error
