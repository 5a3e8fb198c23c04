"""Compile kernels with Numba, into a cache that a change to any source they depend on invalidates."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import UserProvidedCacheLocator
from platformdirs import user_cache_path

SOURCE_ROOT = Path(__file__).parent.parent
COMPILER = numba.__version__, str(numba.config.BOUNDSCHECK)
_ENGINE_IMPORT = re.compile(r"^from (core\.[\w.]+) import", re.MULTILINE)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a loop that Python calls. It cannot allocate, and so pays for no reference counts."""
    return _compile(function, cache=True, _nrt=False)


def allocating_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel that makes arrays. Every array that it slices or passes on costs an atomic count."""
    return _compile(function, cache=True)


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call; without a Python wrapper it compiles in half the time."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A subroutine that LLVM always inlines, for the bodies of hot loops."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("treeserve") / "kernels")


class SourceKeyedLocator(UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba's own key misses a change to a callee in another file; this one covers every engine import."""

    def __init__(self, function: Callable[..., Any], source_file: str) -> None:
        super().__init__(function, source_file)
        self._cache_path = str(cache_folder() / f"{function.__module__}-{fingerprint(function.__module__)}")

    @classmethod
    def from_function(cls, function: Callable[..., Any], source_file: str) -> SourceKeyedLocator:
        return cls(function, source_file)


@cache
def fingerprint(module: str) -> str:
    source = SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    imported = [fingerprint(name) for name in _ENGINE_IMPORT.findall(source)]
    return hashlib.sha256("\n".join([source, *imported, *COMPILER]).encode()).hexdigest()[:16]


def _compile[F: Callable[..., Any]](function: F, **options: bool) -> F:
    # The setting is global, and read as a function is decorated: other libraries' kernels keep their own.
    others = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SourceKeyedLocator.__name__}"
    try:
        return cast(F, numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = others
