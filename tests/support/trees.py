"""Random models with every kind of split, combiner and link, and rows that fall on all their edges."""

import numpy as np

from core.data.detect import type_for_training
from core.data.schema import Feature, Schema, Target
from core.model.draft import empty_draft, finish
from core.model.forest import Forest
from core.model.model import Estimator, Model
from core.model.tree import BLEND, CATEGORIES, HIDDEN_LEAF, INTERVALS, LEAF, THRESHOLD
from core.predict.predictor import Predictor, decide
from core.spec import TrainingSpec
from core.train import train
from tests.support.typed import raw_table

FEATURES = (
    Feature(name="size", type="number"),
    Feature(name='w "net" <kg> & {a|b}', type="number"),
    Feature(name="signed up", type="date"),
    Feature(name="颜色", type="category", categories=["C:\\N\\", "红, 绿", "it's", "Teal", "<b>", "Éclair", "007"]),
    Feature(name="floor", type="category", categories=[-4, 7, 5000000000, 0]),
    Feature(name="autopay", type="category", categories=[True, False]),
)
CUTS = {
    "number": [-1e300, -2.5, 0.0, 1.5e-12, 0.004135, 0.30000000000000004, 0.383881, 0.4, 7.0, 1800000002.5, 1.3e22],
    "date": [-86400.0, 1577836800.0, 1577880000.0, 1580515261.0, 1600000000.5, 1709164800.0],
}
# name: (classes, combiner, link, trees)
SHAPES = {
    "tree": (3, "mean", "identity", 1),
    "regression tree": (0, "mean", "identity", 1),
    "lone voter": (2, "vote", "identity", 1),
    "lone booster": (2, "sum", "logistic", 1),
    "forest": (3, "mean", "identity", 4),
    "regression forest": (0, "mean", "identity", 3),
    "vote": (3, "vote", "identity", 5),
    "median": (0, "median", "identity", 5),
    "boosted": (0, "sum", "identity", 4),
    "poisson": (0, "sum", "exp", 3),
    "logistic": (2, "sum", "logistic", 4),
    "softmax": (3, "sum", "softmax", 6),
}


def random_model(seed, shape, blends=False, n_splits=12, features=FEATURES):
    rng = np.random.default_rng(seed)
    n_classes, combiner, link, n_trees = SHAPES[shape]
    n_outputs = 1 if link == "logistic" else max(n_classes, 1)

    def leaf_values(index):
        if combiner == "sum" or not n_classes:
            return {index % n_outputs: rng.normal()}
        columns = np.sort(rng.choice(n_classes, rng.integers(1, n_classes + 1), replace=False))
        return dict(zip(columns, rng.dirichlet(np.ones(len(columns))), strict=True))

    trees = [random_tree(rng, features, n_splits, blends, lambda i=i: leaf_values(i)) for i in range(n_trees)]
    weights = rng.uniform(0.1, 2, n_trees) if n_trees > 1 or combiner == "sum" else np.ones(1)
    base = rng.normal(size=n_outputs) if combiner == "sum" else np.zeros(n_outputs)
    forest = Forest(tuple(trees), weights, combiner, base, ("impurity", "gain"))
    return model_of(forest, features, ["<b>", "fig", "it's"][:n_classes], link)


def model_of(forest, features, classes, link="identity"):
    task = "classification" if classes else "regression"
    target = Target(name="y", task=task, classes=classes, positive=1 if len(classes) == 2 else None)
    return Model(Schema(features=features, target=target), Estimator(forest, np.zeros(len(features)), link), "cart", {})


def random_tree(rng, features, n_splits, blends, leaf_values):
    """Splits are drawn with no regard for those above, so some branches cannot be reached."""
    nodes, leaves = [{"kind": LEAF, "weight": 1000.0}], [0]
    for _ in range(n_splits):
        node = nodes[leaves.pop(rng.integers(len(leaves)))]
        feature = rng.integers(len(features))
        n_branches = _draw_split(rng, node, features[feature])
        stops = not blends and rng.random() < 0.2
        unknown_branch = n_branches if stops else BLEND if blends and rng.random() < 0.7 else rng.integers(n_branches)
        shares = [*rng.dirichlet(np.ones(n_branches)), *[0.0] * stops]
        node.update(feature=feature, unknown_branch=unknown_branch, first_child=len(nodes), n_children=len(shares))
        leaves.extend(range(len(nodes), len(nodes) + n_branches))
        nodes += [{"kind": LEAF if share else HIDDEN_LEAF, "weight": node["weight"] * share} for share in shares]
    for node in nodes:
        node["values"] = leaf_values() if node["kind"] < THRESHOLD else {}
    return tree_of(nodes, rng.random((len(nodes), 2)))


def _draw_split(rng, node, feature):
    n_branches = rng.integers(2, 5)
    if rng.random() < 0.1:
        node.update(kind=THRESHOLD, threshold=np.inf)
        return 2
    if feature.type == "category":
        codes = np.arange(len(feature.categories))
        node.update(kind=CATEGORIES, keys={code: rng.integers(n_branches) for code in codes if rng.random() < 0.8})
        return n_branches
    if rng.random() < 0.7:
        node.update(kind=THRESHOLD, threshold=rng.choice(CUTS[feature.type]))
        return 2
    keys = [*np.sort(rng.choice(CUTS[feature.type], 4, replace=False)), np.inf]
    node.update(kind=INTERVALS, keys=dict(zip(keys, np.sort(rng.integers(n_branches, size=5)), strict=True)))
    return n_branches


def tree_of(nodes, stats):
    """From dicts that hold a draft node's fields, and its `keys` and `values` as dicts."""
    keys, values = ([pair for node in nodes for pair in node.get(name, {}).items()] for name in ("keys", "values"))
    draft = empty_draft(len(nodes), stats.shape[1], len(keys), len(values))
    draft.nodes[:], draft.stats[:] = 0, stats
    draft.key[:], draft.key_branch[:] = np.array(keys).reshape(-1, 2).T
    draft.value_column[:], draft.value[:] = np.array(values).T
    for name in draft.nodes.dtype.names:
        draft.nodes[name] = [node.get(name, 0) for node in nodes]
    for name in ("key", "value"):
        counts = np.array([len(node.get(f"{name}s", {})) for node in nodes])
        draft.nodes[f"n_{name}s"], draft.nodes[f"first_{name}"] = counts, counts.cumsum() - counts
    draft.nodes["n_samples"] = draft.nodes["weight"].round()
    return finish(draft)[0]


def ladder(depth, n_features=1):
    """A tree in which every split has a leaf on its left. Split i cuts feature i % n_features at i + 0.5."""
    nodes = []
    for level in range(depth):
        split = {"kind": THRESHOLD, "feature": level % n_features, "threshold": level + 0.5, "unknown_branch": 1}
        nodes.append(split | {"weight": depth + 1 - level, "first_child": 2 * level + 1, "n_children": 2})
        nodes.append({"kind": LEAF, "weight": 1, "values": {level % 2: 1.0}})
    nodes.append({"kind": LEAF, "weight": 1, "values": {depth % 2: 1.0}})
    forest = Forest.single(tree_of(nodes, np.empty((len(nodes), 0))), 2, ())
    return model_of(forest, [Feature(name=f"x{j}", type="number") for j in range(n_features)], ["a", "b"])


def edge_rows(model, seed, n_rows=200, missing=0.15):
    """Coded columns whose numbers lie on the model's own thresholds, and just either side of them."""
    rng = np.random.default_rng(seed)
    columns = np.empty((len(model.schema.features), n_rows))
    for index, feature in enumerate(model.schema.features):
        if feature.type == "category":
            columns[index] = rng.integers(len(feature.categories), size=n_rows)
            continue
        cuts = rng.choice(_cuts(model.estimator.body, index), n_rows)
        sides = [cuts - 1, cuts + 1] if feature.type == "date" else np.nextafter(cuts, [[-np.inf], [np.inf]])
        columns[index] = np.choose(rng.integers(3, size=n_rows), [cuts, *sides])
    columns[np.abs(columns) == 5e-324] = 1e-300  # PostgreSQL and SQLite read no denormals.
    columns[rng.random(columns.shape) < missing] = np.nan
    return columns


def _cuts(body, feature):
    cuts = [-1.0, 0.0, 1.0]
    for tree in getattr(body, "trees", ()):
        for node in np.flatnonzero(tree.is_split & (tree.feature == feature)):
            cuts += [tree.threshold[node], *tree.key[tree.key_start[node] : tree.key_start[node + 1]]]
    return [cut for cut in cuts if np.isfinite(cut)]


def predict(model, columns, threshold=None):
    """The predictions as labels or numbers, and the outputs behind them."""
    outputs = Predictor.of(model.estimator).outputs(columns)
    target = model.schema.target
    if not target.classes:
        return outputs[:, 0].tolist(), outputs
    chosen = decide(outputs, model.estimator.costs, target.positive, threshold)
    return [target.classes[index] for index in chosen], outputs


def trained(columns, read=None, **spec):
    """The model and the report of a request to predict `y` from plain columns."""
    spec = TrainingSpec(**{"target": "y", "validation": "none"} | spec)
    return train(type_for_training(raw_table(columns, **read or {}), spec), spec)[:2]
