"""Lay out and paint Graphviz text. Layout holds the GIL, so a serving process must not call this itself."""

from typing import Literal

PictureFormat = Literal["svg", "png"]

# Twice the screen's resolution, and smaller where a side would pass 8,000 pixels.
_OPTIONS: dict[PictureFormat, str] = {"svg": "", "png": "-Gdpi=144 -Gsize=55,55"}


def render(dot: str, picture_format: PictureFormat) -> bytes:
    import pygraphviz

    return bytes(pygraphviz.AGraph(string=dot).draw(format=picture_format, prog="dot", args=_OPTIONS[picture_format]))
