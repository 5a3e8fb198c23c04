"""Store a model as a joblib file of plain arrays and JSON values, so that no class of ours is pickled."""

from pathlib import Path
from typing import Any

import joblib
import numpy as np

from core.data.schema import Schema
from core.errors import InputError
from core.model.model import BODIES, Estimator, Model

FORMAT_VERSION = 1


def save_model(model: Model, path: Path) -> None:
    estimator = model.estimator
    content = {
        "format_version": FORMAT_VERSION,
        "algorithm": model.algorithm,
        "params": model.params,
        "schema": model.schema.model_dump(mode="json"),
        "body_kind": estimator.body.kind,
        "body": estimator.body.pack(),
        "importances": estimator.importances,
        "link": estimator.link,
        "costs": estimator.costs,
    }
    joblib.dump(content, path)


def load_model(path: Path | str) -> Model:
    """Unpickling runs code: load only files that you trust."""
    content: dict[str, Any] = joblib.load(path, mmap_mode="c")
    check_format_version(content["format_version"])
    body = BODIES[content["body_kind"]].unpack(content["body"])
    costs = None if content["costs"] is None else np.array(content["costs"])
    estimator = Estimator(body, np.array(content["importances"]), content["link"], costs)
    return Model(Schema.model_validate(content["schema"]), estimator, content["algorithm"], content["params"])


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"This model has format version {version}, and this release reads up to version {FORMAT_VERSION}. "
            "Upgrade treeserve.",
            ("format_version",),
        )
