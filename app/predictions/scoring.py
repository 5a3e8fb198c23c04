"""Take a request's table through a model, off the event loop, and count its rows."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from fastapi import Response

from app.intake.upload import Upload
from app.models.catalog import catalog
from app.models.served import ServedModel
from app.monitoring.tally import tally
from app.offload import offload
from app.predictions.inference import Answers, PredictOptions, infer
from app.settings import settings
from core.data.encoder import Encoded
from core.data.raw import RawTable

_LONGEST_HEADER = 3000  # Proxies refuse an answer whose headers pass about 4 KB.


class Scoring:
    """One request's use of a model. It blocks."""

    def __init__(self, model: ServedModel) -> None:
        self.model = model
        self.rows = self.unknown_values = 0
        self.warnings: list[str] = []

    def batches(self, raw: RawTable, options: PredictOptions) -> Iterator[tuple[Encoded, Answers]]:
        for batch in self.model.encoder.batches(raw, keep=options.keep, **options.for_encoder()):
            self.rows += batch.columns.shape[1]
            self.unknown_values += batch.unknown_values()
            self.warnings = batch.warnings
            yield batch, infer(self.model, batch.columns, options, settings().threads)

    def whole(self, raw: RawTable, options: PredictOptions) -> Answers:
        return join_answers([answers for _, answers in self.batches(raw, options)])

    def headers(self) -> dict[str, str]:
        """For an answer whose body has no place for these. As many warnings as fit, as a JSON list in ASCII."""
        shown = self.warnings[:20]
        while len(warnings := json.dumps(shown)) > _LONGEST_HEADER:
            shown.pop()
        return {"Treeserve-Model": self.model.id, "Treeserve-Warnings": warnings}


def join_answers(parts: Sequence[Answers]) -> Answers:
    whole = Answers._make(None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True))
    if whole.rules is not None:
        whole = whole._replace(rules=[rule for part in parts for rule in part.rules or ()])
    return whole


async def answer_with(name: str, answer: Callable[..., Response], upload: Upload, *arguments: Any) -> Response:
    """Call `answer(scoring, upload, *arguments)` with the named model."""
    response, counts = await catalog.use(
        name, lambda model: offload(_answer, model, answer, (upload, *arguments), heavy=upload.has_many_rows)
    )
    tally.count_rows(*counts)
    return response


def _answer(
    model: ServedModel, answer: Callable[..., Response], arguments: tuple[Any, ...]
) -> tuple[Response, tuple[str, int, int]]:
    """This may run in a helper process, so the counts travel back with the response."""
    scoring = Scoring(model)
    return answer(scoring, *arguments), (model.id, scoring.rows, scoring.unknown_values)
