"""Load kernels, compiling them if need be, before anyone has to wait for them."""

import numpy as np

from core.data.detect import type_table
from core.data.options import ReadOptions
from core.data.raw import RawTable
from core.predict.predictor import decide
from core.spec import TrainingSpec


def warm_prediction() -> None:
    decide(np.ones((1, 1)))


def warm_training() -> None:
    from core.train import train

    raw = RawTable.of_columns(["x", "y"], [list(range(20)), ["a", "b"] * 10], ReadOptions())
    train(type_table(raw), TrainingSpec(target="y"))
