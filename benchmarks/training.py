"""Training and search, from POST /models on a stored dataset to ready, against peers on data in memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.figures import Figure, Measure
from benchmarks.measuring import best_time
from benchmarks.race import Lap, fastest, training_trial
from benchmarks.tables import Case

ADULT, TITANIC = Case("adult", 32_561), Case("titanic", 891)
FOREST_PEERS, BOOSTING_PEERS = ("oneDAL", "YDF", "scikit-learn"), ("LightGBM", "XGBoost")

ODD_CASES = [
    Case("mixed", 1000),
    Case("narrow", 2_000_000),
    Case("wide", 10_000),
    Case("mixed", 50_000, 100),
    Case("mixed", 100_000, missing=0.5),
    *(Case(shape, 100_000) for shape in ("many categories", "sorted", "nearly constant", "weighted")),
]

TREE_GRIDS = [
    {"criterion": ["entropy"], "min_impurity_decrease": np.linspace(0, 0.02, 50).tolist()},
    {"criterion": ["gini"], "min_impurity_decrease": np.linspace(0, 0.01, 50).tolist()},
    {"max_depth": list(range(2, 10))},
    {"min_samples_split": list(range(2, 30, 2))},
]
FOREST_GRID = [{"n_estimators": [10, 25, 50, 100], "max_depth": [4, 8, 12, None]}]


def every_kind(n_rows: int, classes: Sequence[int] = (2, 20, 0)) -> list[Case]:
    return [Case(shape, n_rows, n_classes) for n_classes, shape in product(classes, ("dense", "mixed"))]


def compare(
    algorithm: str, target: float, peers: Sequence[str], cases: Sequence[Case], bench: Bench, **params: Any
) -> Iterator[Figure]:
    work = ", ".join([f"`{algorithm}`", *(f"{name} {value}" for name, value in params.items())])
    for case in filter(Case.is_at_hand, cases):
        ours = bench.time_fit(algorithm, case, params)
        if peer := fastest(peers, training_trial, algorithm, case, params):
            yield Figure(work, str(case), "s", ours, peer, target)


def search(bench: Bench) -> Iterator[Figure]:
    cases = filter(Case.is_at_hand, [TITANIC, ADULT])
    for (algorithm, grids), case in product([("cart", TREE_GRIDS), ("random_forest", FOREST_GRID)], cases):
        bench.dataset(case)
        request = {"grid": grids, "scoring": "accuracy"}
        run = partial(bench.fit, algorithm, case, {}, search=request, validation={"folds": 5})
        ours = Measure("treeserve", best_time(run), run()["scores"]["validation"]["accuracy"])
        peer = fastest(["GridSearchCV"], _search_trial, algorithm, case, grids)
        yield Figure(f"Grid search, `{algorithm}`", str(case), "s", ours, peer, 10)


def _search_trial(name: str, lap: Lap, algorithm: str, case: Case, grids: list[dict[str, Any]]) -> Measure:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.tree import DecisionTreeClassifier

    table, folds = case.train(), StratifiedKFold(5, shuffle=True, random_state=0)
    model = (DecisionTreeClassifier if algorithm == "cart" else RandomForestClassifier)(random_state=0)
    grid_search = GridSearchCV(model, grids, cv=folds, n_jobs=-1, return_train_score=True)
    return Measure(name, best_time(lambda: grid_search.fit(table.X, table.y)), grid_search.best_score_)


def growth(bench: Bench) -> Iterator[Figure]:
    """How time and memory grow with the table."""
    small, large = Case("dense", 100_000), Case("dense", 1_000_000)
    table_bytes = large.n_rows * 29 * 8
    for algorithm, params in [("cart", {}), ("random_forest", {"n_estimators": 10}), ("gradient_boosting", {})]:
        before, after = (bench.time_fit(algorithm, case, params) for case in (small, large))
        ratio = Measure("treeserve", after.value / before.value)
        yield Figure(f"Ten times the rows, `{algorithm}`", str(large), "× the time", ratio, None, 13)
        peak = Measure("treeserve", (after.peak_bytes or 0) / table_bytes)
        yield Figure(f"Peak memory with the model, `{algorithm}`", str(large), "× the table", peak, None, 3)


def odd_shapes(bench: Bench) -> Iterator[Figure]:
    yield from compare("cart", 4, ("YDF", "scikit-learn"), ODD_CASES, bench)
    yield from compare("random_forest", 3, FOREST_PEERS, ODD_CASES, bench, n_estimators=20)
    yield from compare("gradient_boosting", 2, BOOSTING_PEERS, ODD_CASES, bench, n_estimators=30)


def _at(*sizes: int, n_classes: int = 2) -> list[Case]:
    return [Case("mixed", n_rows, n_classes) for n_rows in sizes]


SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "cart": partial(
        compare, "cart", 4, ("YDF", "scikit-learn"), every_kind(400_000, [2]) + every_kind(100_000, [20, 0])
    ),
    "forest": partial(compare, "random_forest", 3, FOREST_PEERS, every_kind(100_000), n_estimators=20),
    "forest-large": partial(compare, "random_forest", 3, ["oneDAL"], every_kind(1_000_000), n_estimators=10),
    "extra-trees": partial(
        compare, "extra_trees", 3, ("oneDAL", "scikit-learn"), every_kind(100_000, [2]), n_estimators=20
    ),
    "bagging": partial(compare, "bagging", 3, FOREST_PEERS, every_kind(100_000, [2]), n_estimators=10),
    "adaboost": partial(compare, "adaboost", 10, ["scikit-learn"], every_kind(100_000), n_estimators=20),
    "adaboost-large": partial(compare, "adaboost", 10, ["scikit-learn"], every_kind(1_000_000, [2]), n_estimators=10),
    "boosting": partial(compare, "gradient_boosting", 2, BOOSTING_PEERS, every_kind(100_000), n_estimators=100),
    "boosting-large": partial(
        compare, "gradient_boosting", 2, BOOSTING_PEERS, every_kind(1_000_000, [2, 0]), n_estimators=100
    ),
    "boosting-large-classes": partial(
        compare, "gradient_boosting", 2, BOOSTING_PEERS, every_kind(1_000_000, [20]), n_estimators=10
    ),
    "c45": partial(compare, "c45", 2, ["J48"], [ADULT, Case("mixed", 500_000, missing=0.05)]),
    "c50": partial(compare, "c50", 2, ["C50"], _at(30_000, 300_000)),
    "chaid": partial(compare, "chaid", 2, ["CHAID"], _at(30_000, 300_000), max_depth=2),
    "mars": partial(compare, "mars", 2, ["earth"], _at(30_000, 300_000, n_classes=0), max_degree=2),
    "odd-shapes": odd_shapes,
    "search": search,
    "growth": growth,
}
