"""ID3 (Quinlan 1986): one tree by information gain, with a branch a category, that stops at an unknown value."""

from typing import Annotated

from pydantic import Field

from core.data.table import Sample
from core.grow.multiway.search import Method
from core.learners.learner import Learner
from core.learners.multiway import PrunedMultiwayParams, fit_multiway

MinGain = Annotated[float, Field(ge=0, description="A node whose best gain, in bits, is at most this is a leaf.")]


class Id3Params(PrunedMultiwayParams):
    min_gain: MinGain = 0.0

    def method(self, sample: Sample) -> Method:
        return super().method(sample)._replace(is_id3=True, min_gain=self.min_gain)

    def cuttable(self) -> frozenset[str]:
        return super().cuttable() | ({"max_depth", "min_samples_split"} if self.allows_cutting else set())


ID3 = Learner(
    "One tree by information gain, with a branch for each category.", Id3Params, fit_multiway, ("classification",)
)
