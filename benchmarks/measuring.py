"""Time and peak memory, measured the same way for both sides."""

import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

_MOST_RUNS, _ENOUGH_SECONDS = 5, 2.5


def best_time(work: Callable[[], object]) -> float:
    """The best of up to five runs, or of as many as begin within 2.5 s. Work that returns a float has timed itself."""
    times: list[float] = []
    begun = time.perf_counter()
    while len(times) < _MOST_RUNS and (started := time.perf_counter()) < begun + _ENOUGH_SECONDS:
        result = work()
        times.append(result if isinstance(result, float) else time.perf_counter() - started)
    return min(times)


def watch_memory(pids: Iterable[int]) -> Callable[[], int]:
    """A function that gives the most by which any one of the processes has grown since now. Linux only."""
    before = {}
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
        before[pid] = _peak(pid)
    return lambda: max(_peak(pid) - start for pid, start in before.items())


def _peak(pid: int) -> int:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0
