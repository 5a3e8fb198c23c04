"""What a report shows of a search: its curves, and its best candidates."""

import base64
from collections import Counter
from typing import NamedTuple

from app.models.files import load_search
from core.evaluate.curve import count_values, curve_of
from core.report import CandidateScores, SearchResult

_MOST_CURVES = 4
_MOST_CANDIDATES = 10


class SearchView(NamedTuple):
    result: SearchResult
    best: list[CandidateScores]  # the chosen one first
    curves: dict[str, str]  # a data URL for each parameter


def search_view(model_id: str) -> SearchView | None:
    if (stored := load_search(model_id)) is None:
        return None
    result = SearchResult.model_validate_json(stored)
    chosen = result.candidates[result.best]
    ranked = sorted(result.candidates, key=lambda candidate: (candidate is not chosen, candidate.rank))
    most_varied = Counter(count_values(result)).most_common(_MOST_CURVES)
    curves = {param: _picture(result, param) for param, n_values in most_varied if n_values > 1}
    return SearchView(result, ranked[:_MOST_CANDIDATES], curves)


def _picture(result: SearchResult, param: str) -> str:
    from app.tuning.plot import draw_curve

    svg = draw_curve(curve_of(result, param), f"{result.scoring} by {param}", "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
