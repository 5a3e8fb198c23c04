"""The pieces of Graphviz text that every picture is made of, with users' text kept as text."""

import colorsys
import html
import re
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np

from core.arrays import Floats
from core.data.cells import as_text
from core.data.schema import Label

INK, MUTED, LINE, TRACK = "#1f2933", "#616e7c", "#9aa5b1", "#e4e7eb"
# Blue and orange come first, as the pair that colour-blind readers tell apart best.
_PALETTE = (
    "#3b7dd8",
    "#f08c2e",
    "#2fa37c",
    "#d1495b",
    "#8e6bc9",
    "#a9744f",
    "#e377c2",
    "#b5b52a",
    "#26b5ce",
    "#5c677d",
)
_GOLDEN_ANGLE = 0.381966  # of a turn; successive hues stay far apart
_FONT = "DejaVu Sans,Verdana,sans-serif"  # Alike in width, so an SVG laid out in one looks right in the other.
_BAR_WIDTH = 96
_LINE_LENGTH, _MOST_LINES = 28, 3
_NOTE_LENGTH = 90
_LONGEST = 160  # characters on a line that is not wrapped
_LEGEND_ROW, _LEGEND_SIZE = 6, 24
_NOT_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def digraph(heading: Sequence[str], statements: Iterable[str], sideways: bool = False) -> str:
    """A whole graph, under a heading made of rows."""
    lines = [
        f'graph [fontname="{_FONT}" fontcolor="{INK}" fontsize=12 pad=0.3 nodesep=0.25 ranksep=0.3]',
        f"graph [rankdir={'LR' if sideways else 'TB'} labelloc=t labeljust=l label={table([*heading, _gap(12)])}]",
        f'node [fontname="{_FONT}" fontcolor="{INK}" fontsize=12 color="{LINE}" fillcolor=white]',
        'node [shape=box style="rounded,filled" margin="0.1,0.06"]',
        f'edge [fontname="{_FONT}" fontcolor="{INK}" fontsize=11 color="{LINE}" arrowhead=none]',
        *statements,
    ]
    return "digraph tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def fan(tail: str, head: str, *attributes: str) -> str:
    """An edge of a sideways graph, from side to side, with room to curve clear of the boxes between."""
    return f"{tail} -> {head} [{' '.join(['tailport=e headport=w minlen=3', *attributes])}]"


def escape(text: str, longest: int = _LONGEST) -> str:
    text = text if len(text) <= longest else f"{text[:longest]}…"
    # Graphviz expands \N and its kin even in an HTML label.
    return html.escape(_NOT_XML.sub(" ", text), quote=False).replace("\\", "\\\\") or " "


def wrapped(text: str) -> str:
    """Escaped, on a few short lines; the end of a very long text is cut."""
    if len(text) <= _LINE_LENGTH:
        return escape(text)
    return "<br/>".join(map(escape, textwrap.wrap(text, _LINE_LENGTH, max_lines=_MOST_LINES, placeholder="…"))) or " "


def table(rows: Iterable[str], padding: int = 1) -> str:
    """An HTML label."""
    return f'<<table border="0" cellspacing="0" cellpadding="{padding}">{"".join(rows)}</table>>'


def row(markup: str, align: str = "center") -> str:
    return f'<tr><td align="{align}">{markup}</td></tr>'


def strong(text: str) -> str:
    return f"<b>{wrapped(text)}</b>"


def small(text: str) -> str:
    return f'<font point-size="10" color="{MUTED}">{escape(text)}</font>'


def heading(title: str, notes: Iterable[str] = ()) -> list[str]:
    lines = [f'<font point-size="16"><b>{escape(title)}</b></font>']
    lines += [f'<font color="{MUTED}">{escape(line)}</font>' for note in notes for line in _even_lines(note)]
    return [row(line, "left") for line in lines]


def legend(classes: Sequence[Label], shown: Sequence[int]) -> list[str]:
    """Rows that give the colours of the classes with these indices."""
    keys = [
        f'<font color="{class_colour(index)}">■</font> {escape(as_text(classes[index]), _LINE_LENGTH)}'
        for index in shown[:_LEGEND_SIZE]
    ]
    return [
        row("&#160;&#160;&#160;".join(keys[at : at + _LEGEND_ROW]), "left") for at in range(0, len(keys), _LEGEND_ROW)
    ]


def bar(shares: Floats, colours: Sequence[str]) -> str:
    """A row that holds a stacked bar. What the shares leave of one stays grey."""
    edges = np.rint(np.clip([0, *np.cumsum(shares), 1], 0, 1) * _BAR_WIDTH).astype(int)
    cells = "".join(
        f'<td width="{width}" height="6" bgcolor="{colour}"></td>'
        for width, colour in zip(np.diff(edges).tolist(), [*colours, TRACK], strict=True)
        if width > 0
    )
    size = f'fixedsize="true" width="{_BAR_WIDTH}" height="6"'
    return row(f'<table border="0" cellspacing="0" cellpadding="0" {size}><tr>{cells}</tr></table>')


def class_colour(index: int) -> str:
    if index < len(_PALETTE):
        return _PALETTE[index]
    return _hex(colorsys.hls_to_rgb(index * _GOLDEN_ANGLE % 1, 0.4 + index % 3 / 10, 0.55))


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white, from none of it at 0 to all at 1."""
    return _hex(1 - strength * (1 - channel / 255) for channel in bytes.fromhex(colour[1:]))


def _even_lines(note: str) -> list[str]:
    """Of about one length, so that no word is left alone on the last."""
    n_lines = len(textwrap.wrap(note, _NOTE_LENGTH))
    wrappings = (textwrap.wrap(note, width) for width in range(_NOTE_LENGTH // 2, _NOTE_LENGTH + 1))
    return next(lines for lines in wrappings if len(lines) <= n_lines)


def _hex(channels: Iterable[float]) -> str:
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def _gap(height: int) -> str:
    return f'<tr><td height="{height}"></td></tr>'
