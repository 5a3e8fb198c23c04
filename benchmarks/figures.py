"""One line of the table of results."""

from dataclasses import dataclass

HEADER = (
    "| Work | Case | treeserve | Fastest peer | Ratio | Target | Met | Score (ours / peer) | Peak MB (ours / peer) |\n"
    "|---|---|---|---|---|---|---|---|---|"
)


@dataclass(frozen=True)
class Measure:
    name: str
    value: float
    score: float | None = None  # accuracy or R², on rows that were not trained on
    peak_bytes: int | None = None
    was_stopped: bool = False


@dataclass(frozen=True)
class Figure:
    """With a peer, the target is the least ratio in our favour. Without one, it is the most that we may take."""

    work: str
    case: str
    unit: str
    ours: Measure
    peer: Measure | None
    target: float
    more_is_better: bool = False

    def __str__(self) -> str:
        ours, peer = self.ours, self.peer
        if peer is None:
            verdict = ["", "", f"≤ {self._amount(self.target)}", _yes(ours.value <= self.target)]
        else:
            ratio = ours.value / peer.value if self.more_is_better else peer.value / ours.value
            over = "over " * peer.was_stopped
            theirs = f"{peer.name} {over}{self._amount(peer.value)}"
            shown = ratio if ratio >= self.target else min(ratio, self.target - 0.1)  # A miss never rounds up to a hit.
            verdict = [theirs, f"{over}{shown:.1f}×", f"{self.target:g}×", _yes(ratio >= self.target)]
        both = [measure for measure in (ours, peer) if measure]
        scores = " / ".join(f"{measure.score:.3f}" for measure in both if measure.score is not None)
        peaks = " / ".join(f"{measure.peak_bytes / 1e6:,.0f}" for measure in both if measure.peak_bytes is not None)
        return "| " + " | ".join([self.work, self.case, self._amount(ours.value), *verdict, scores, peaks]) + " |"

    def _amount(self, value: float) -> str:
        return f"{value:,.0f} {self.unit}" if value >= 1000 else f"{value:.3g} {self.unit}"


def _yes(is_met: bool) -> str:
    return "yes" if is_met else "**no**"
