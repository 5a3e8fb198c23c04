"""Public tables and other programs' results, which live beside the checkout and are not part of it."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("TREESERVE_SHARED", Path(__file__).parents[3] / "shared"))


def shared_file(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{relative} is not in the shared folder; set TREESERVE_SHARED to where it is")
    return path
