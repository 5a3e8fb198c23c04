"""Draw which of a MARS model's terms builds on which, as Graphviz text. A node's name is its term's id."""

from collections.abc import Iterator

from core.data.cells import as_text
from core.export import drawing
from core.export.drawing import MUTED, escape, row, small, table
from core.export.term_rules import factor_text, score_names, terms_of
from core.export.wording import counted, rounded
from core.model.model import Model
from core.model.terms import Term

_MOST_DRAWN = 250  # terms in a picture
_MOST_SCORES = 6  # whose coefficients a box lists


def term_dot(model: Model, tree: int, max_depth: int | None, for_picture: bool) -> str:
    terms = terms_of(model, tree).terms
    shown = [(index, term) for index, term in enumerate(terms) if max_depth is None or len(term) <= max_depth]
    shown = shown[:_MOST_DRAWN] if for_picture else shown
    names = score_names(model)
    notes = [
        f"{counted(len(terms), 'term')}{f', of which {len(shown)} are drawn' if len(shown) < len(terms) else ''}. "
        "A term is the product of the factors on the way to its box, times the number in it.",
        *([f"The numbers are those of the first {_MOST_SCORES} classes."] if len(names) > _MOST_SCORES else []),
    ]
    title = names[0] if len(names) == 1 else model.schema.target.name
    return drawing.digraph(drawing.heading(title, notes), _statements(model, shown), sideways=True)


def _statements(model: Model, shown: list[tuple[int, Term]]) -> Iterator[str]:
    nodes = {term: str(index) for index, term in shown}
    # Pruning may drop a term and keep those that were built on it.
    dropped = dict.fromkeys(term[:size] for _, term in shown for size in range(len(term)) if term[:size] not in nodes)
    for position, term in enumerate(dropped):
        nodes[term] = f"pruned{position}"
        label = table([_last_factor(model, term), row(small("no term of its own"))])
        yield f'{nodes[term]} [label={label} style="rounded,dashed" fontcolor="{MUTED}"]'
    for index, term in shown:
        yield f"{index} [label={table([_last_factor(model, term), *_coefficients(model, index)])}]"
    yield from (drawing.fan(nodes[term[:-1]], node) for term, node in nodes.items() if term)


def _last_factor(model: Model, term: Term) -> str:
    text = factor_text(term[-1], model.schema.features[term[-1].feature]) if term else "constant"
    return row(f"<b>{escape(text)}</b>")


def _coefficients(model: Model, index: int) -> list[str]:
    numbers = list(map(rounded, terms_of(model, 0).coefficients[index, :_MOST_SCORES].tolist()))
    if len(numbers) == 1:
        return [row(numbers[0])]
    classes = model.schema.target.classes
    return [row(f"{small(f'{as_text(label)}:')} {number}") for label, number in zip(classes, numbers, strict=False)]
