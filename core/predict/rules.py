"""Find the one rule that each row meets, in a model that is a single tree."""

from core.arrays import Columns
from core.model.body import Body
from core.model.forest import Forest
from core.model.tree import Tree
from core.predict.walk import find_leaves


def lone_tree(body: Body) -> Tree | None:
    return body.trees[0] if type(body) is Forest and len(body.trees) == 1 else None


def rules_met(tree: Tree, columns: Columns) -> list[int | None]:
    """Each row's rule id; None for a row that an unknown value blends over several."""
    nodes = find_leaves(tree, columns)
    return [None if blends else node for node, blends in zip(nodes.tolist(), tree.is_split[nodes], strict=True)]
