"""The other programs, each given its data in the form that it likes best and set to grow the same trees."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from benchmarks.tables import Generated

THREADS = joblib.cpu_count()


class Peer(NamedTuple):
    fit: Callable[[], object]  # returns the seconds as a float if it is a program that times itself
    predictor: Callable[[Generated], Callable[[], Any]] | None = None  # converts the rows, outside the timed call


def _estimator(library: Any, algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    name = {
        "cart": "DecisionTree",
        "bagging": "Bagging",
        "random_forest": "RandomForest",
        "extra_trees": "ExtraTrees",
        "adaboost": "AdaBoost",
    }[algorithm]
    model = getattr(library, name + ("Classifier" if table.n_classes else "Regressor"))(random_state=0, **params)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=THREADS)
    return _fitting(model, table)


def _fitting(model: Any, table: Generated, **options: Any) -> Peer:
    X, y = table.X.astype(np.float32), table.y.astype(np.int32) if table.n_classes else table.y

    def predictor(rows: Generated) -> Callable[[], Any]:
        X_rows = rows.X.astype(np.float32)
        return lambda: model.predict(X_rows)

    return Peer(lambda: model.fit(X, y, sample_weight=table.weights, **options), predictor)


def scikit_learn(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    from sklearn import ensemble, tree

    return _estimator(tree if algorithm == "cart" else ensemble, algorithm, table, params)


def onedal(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    from sklearnex import ensemble

    if algorithm == "bagging":
        return _estimator(ensemble, "random_forest", table, {**params, "max_features": None})
    return _estimator(ensemble, algorithm, table, params)


def lightgbm(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if table.n_classes else LGBMRegressor)(n_jobs=THREADS, verbose=-1, **params)
    return _fitting(model, table, categorical_feature=list(table.categories))


def xgboost(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    from xgboost import XGBClassifier, XGBRegressor

    shape = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "learning_rate": 0.1}
    types = ["c" if column in table.categories else "q" for column in range(table.X.shape[1])]
    kind = XGBClassifier if table.n_classes else XGBRegressor
    return _fitting(kind(n_jobs=THREADS, feature_types=types, enable_categorical=True, **shape, **params), table)


def ydf(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    import ydf

    def columns(rows: Generated) -> dict[str, Any]:
        numbers = {f"x{index}": column.astype(np.float32) for index, column in enumerate(rows.X.T)}
        return numbers | {f"x{i}": np.char.add(b"c", rows.X[:, i].astype(int).astype("S4")) for i in rows.categories}

    ydf.verbose(0)
    task = ydf.Task.CLASSIFICATION if table.n_classes else ydf.Task.REGRESSION
    common = {"label": "y", "task": task, "max_depth": -1, "num_threads": THREADS}
    weights = {} if table.weights is None else {"w": table.weights}
    common["weights"] = next(iter(weights), None)
    if algorithm == "cart":
        learner = ydf.CartLearner(min_examples=1, validation_ratio=0.0, **common)
    elif algorithm == "gradient_boosting":
        shape = {"growing_strategy": "BEST_FIRST_GLOBAL", "max_num_nodes": 31, "validation_ratio": 0.0}
        learner = ydf.GradientBoostedTreesLearner(min_examples=20, num_trees=params["n_estimators"], **shape, **common)
    else:
        common["num_candidate_attributes"] = 0 if table.n_classes and algorithm != "bagging" else -1
        shape = {"min_examples": 1, "compute_oob_performances": False, "winner_take_all": False}
        learner = ydf.RandomForestLearner(num_trees=params["n_estimators"], **shape, **common)
    data, models = columns(table) | weights | {"y": table.y.astype(np.int32) if table.n_classes else table.y}, []

    def predictor(rows: Generated) -> Callable[[], Any]:
        model, given = models[-1], columns(rows)
        if not table.n_classes:
            return lambda: model.predict(given)
        labels = np.array(model.label_classes(), int)
        return lambda: labels[p.argmax(axis=1) if (p := model.predict(given)).ndim > 1 else (p > 0.5).view(np.uint8)]

    return Peer(lambda: models.append(learner.train(data)), predictor)


def chaid(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    """It takes no continuous column, so it is handed deciles."""
    from CHAID import Tree

    X = table.X.copy()
    for column in X.T:
        if len(np.unique(column)) > 100:
            column[:] = np.searchsorted(np.quantile(column, np.arange(1, 10) / 10), column)
    types = ["nominal" if column in table.categories else "ordinal" for column in range(X.shape[1])]
    sizes = {"min_parent_node_size": 2, "min_child_node_size": 1}
    return Peer(lambda: Tree.from_numpy(X, table.y, variable_types=types, **sizes, **params).build_tree())


def _program(table: Generated, command: Callable[[Path], list[str]], seconds_in: Callable[[str], str]) -> Peer:
    def fit() -> float:
        with tempfile.TemporaryDirectory() as folder:
            frame = table.frame()
            if table.n_classes:
                frame["y"] = "class" + frame["y"].astype(str)
            frame.to_csv(path := Path(folder, "table.csv"), index=False, na_rep="?")
            return float(seconds_in(subprocess.run(command(path), check=True, capture_output=True, text=True).stdout))

    return Peer(fit)


def j48(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    command = ["java", "-Xmx8g", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.trees.J48", "-no-cv", "-t"]
    return _program(table, lambda path: [*command, str(path)], lambda out: out.split("build model: ")[1].split()[0])


def r(algorithm: str, table: Generated, params: dict[str, Any]) -> Peer:
    library, call = {"c50": ("C50", "C5.0(x, d$y)"), "mars": ("earth", "earth(x, d$y, degree = 2)")}[algorithm]
    script = (
        f"suppressMessages(library({library})); d <- read.csv(commandArgs(TRUE), na.strings = '?', "
        f"stringsAsFactors = TRUE); x <- d[names(d) != 'y']; cat(system.time({call})[['elapsed']])"
    )
    return _program(table, lambda path: ["Rscript", "-e", script, str(path)], str)


PEERS: dict[str, Callable[[str, Generated, dict[str, Any]], Peer]] = {
    "scikit-learn": scikit_learn,
    "oneDAL": onedal,
    "LightGBM": lightgbm,
    "XGBoost": xgboost,
    "YDF": ydf,
    "CHAID": chaid,
    "J48": j48,
    "C50": r,
    "earth": r,
}
