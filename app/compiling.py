"""Compile every kernel once for each release and kind of CPU, on all cores."""

import hashlib
import logging
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from app.processes import exit_with_parent
from app.settings import settings
from core.jit import COMPILER, SOURCE_ROOT, cache_folder
from core.warmup import warm_prediction

logger = logging.getLogger(__name__)


_compiled = threading.Event()  # This process has its kernels, even if the cache is cleared later.


def is_compiled() -> bool:
    if not _compiled.is_set() and _receipt().exists():
        _compiled.set()
    return _compiled.is_set()


def compile_kernels() -> None:
    if is_compiled():
        return
    from core.rehearsal import REHEARSALS, rehearse

    logger.info("Compiling the engine for this CPU. It takes about a minute, and only the first time.")
    n_processes, spawn = min(settings().threads, len(REHEARSALS)), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(n_processes, spawn, initializer=exit_with_parent, initargs=(os.getpid(),)) as pool:
        list(pool.map(rehearse, REHEARSALS))
        pool.submit(warm_prediction).result()
    _receipt().touch()


@cache
def _receipt() -> Path:
    sources = [path.read_bytes() for path in sorted(SOURCE_ROOT.glob("core/**/*.py"))]
    machine = get_host_cpu_name(), get_host_cpu_features().flatten(), sys.implementation.cache_tag, COMPILER
    return cache_folder() / f"compiled-{hashlib.sha256(repr(machine).encode().join(sources)).hexdigest()[:16]}"
