"""Run kernels, which release the GIL, side by side on the engine's own threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

# Threads start on demand. The cap is far above any real use, so that a nested map never waits for one.
_POOL = ThreadPoolExecutor(max_workers=4096, thread_name_prefix="engine")


def map_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Results in the order of `items`. The caller works too, and each thread takes the next item when it is free."""
    if threads <= 1 or len(items) <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    positions = iter(range(len(items)))

    def work() -> None:
        try:
            for position in positions:
                results[position] = function(items[position])
        finally:
            list(positions)  # After an error, leave nothing for the other threads to start.

    helpers = [_POOL.submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[position] for position in range(len(items))]


def blocks(count: int, size: int) -> list[range]:
    """Cut range(count) into runs of at most `size`."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
