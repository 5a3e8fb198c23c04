"""Whole trainings through the engine's pipeline."""

import numpy as np

from core.spec import TrainingSpec
from core.train import train
from tests.support.tables import random_table
from tests.support.typed import typed_table


def random_columns(seed, n_rows, n_classes, missing=0.1):
    """`random_table` as a user's columns, with the target `y`, weights `w` and three folds in `fold`."""
    table = random_table(seed, n_rows, n_classes, missing=missing)
    columns = {
        feature.name: [
            None if np.isnan(value) else feature.categories[int(value)] if feature.categories else value
            for value in column.tolist()
        ]
        for feature, column in zip(table.schema.features, table.columns, strict=True)
    }
    rng = np.random.default_rng(seed)
    y = table.target.astype(int) if n_classes else table.target
    return columns | {"y": y.tolist(), "w": rng.lognormal(size=n_rows).tolist(), "fold": [1, 2, 3] * (n_rows // 3)}


def trained(columns, threads=1, cluster=None, **spec):
    return train(typed_table(columns), TrainingSpec(target="y", **spec), threads=threads, cluster=cluster)
