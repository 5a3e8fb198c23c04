"""Run each peer in a process of its own, and keep the fastest."""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any

import psutil

from benchmarks.figures import Measure
from benchmarks.measuring import best_time, watch_memory
from benchmarks.peers import PEERS
from benchmarks.tables import Case

Lap = Callable[[], None]  # marks the start, and then the end, of each timed run
Trial = Callable[..., Measure]  # takes a peer's name, a Lap and arguments of its own

_LONGEST_RUN = 120  # seconds; J48 needs many minutes for the largest table


def fastest(peers: Sequence[str], trial: Trial, *arguments: Any) -> Measure | None:
    """A peer is stopped once its first run has taken half as long again as the best so far, or too long."""
    best: Measure | None = None
    for name in peers:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("spawn").Process(target=_enter, args=(theirs, trial, name, *arguments))
        process.start()
        theirs.close()
        try:
            message = ours.recv()
            if message is None and not ours.poll(min(1.5 * best.value + 0.1, _LONGEST_RUN) if best else _LONGEST_RUN):
                best = best or Measure(name, _LONGEST_RUN, was_stopped=True)
                continue
            while message is None:
                message = ours.recv()
            best = message if best is None or message.value < best.value else best
        except EOFError:
            print(f"{name} did not run.", file=sys.stderr)
        finally:
            for own in [*psutil.Process(process.pid).children(recursive=True), process]:
                own.kill()
            process.join()
    return best


def _enter(pipe: Connection, trial: Trial, name: str, *arguments: Any) -> None:
    warnings.simplefilter("ignore")
    pipe.send(trial(name, lambda: pipe.send(None), *arguments))


def training_trial(name: str, lap: Lap, algorithm: str, case: Case, params: dict[str, Any]) -> Measure:
    peer = PEERS[name](algorithm, case.train(), params)
    growth = watch_memory([os.getpid()])

    def fit() -> object:
        lap()
        result = peer.fit()
        lap()
        return result

    seconds = best_time(fit)
    if peer.predictor is None:
        return Measure(name, seconds)
    peak, rows = growth(), case.test()
    return Measure(name, seconds, rows.score(peer.predictor(rows)()), peak)
