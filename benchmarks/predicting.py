"""Batch prediction and SHAP values in the engine, and the size of a stored forest."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import joblib
import numpy as np

from benchmarks.bench import Bench
from benchmarks.figures import Figure, Measure
from benchmarks.measuring import best_time
from benchmarks.peers import PEERS, THREADS
from benchmarks.race import Lap, fastest
from benchmarks.tables import Case
from core.arrays import Columns
from core.explain.explanations import explain
from core.model.model import Model
from core.predict.predictor import Predictor, decide

CASES = [Case("dense", 30_000), Case("mixed", 30_000)]
TREES = {"n_estimators": 100}
N_PREDICTED = 100_000
SHAP_JOBS = {"gradient_boosting": (TREES, 2000), "random_forest": ({**TREES, "max_depth": 10}, 200)}


def coded(model: Model, case: Case, n_rows: int) -> Columns:
    columns = np.array(case.test(n_rows).X.T, order="C")
    for column, feature in zip(columns, model.schema.features, strict=True):
        if feature.categories:
            column[:] = np.argsort([int(str(level)[1:]) for level in feature.categories])[column.astype(np.intp)]
    return columns


def batches(bench: Bench) -> Iterator[Figure]:
    peers = {"random_forest": ("oneDAL", "YDF"), "gradient_boosting": ("YDF", "XGBoost", "oneDAL")}
    for algorithm, case in product(peers, CASES):
        model = bench.download(bench.fit(algorithm, case, TREES))
        run = partial(_classify, Predictor.of(model.estimator), coded(model, case, N_PREDICTED))
        ours = Measure("treeserve", best_time(run) / N_PREDICTED * 1e6, case.test(N_PREDICTED).score(run()))
        peer = fastest(peers[algorithm], _batch_trial, algorithm, case)
        yield Figure(f"Batch prediction, `{algorithm}` of 100", str(case), "µs a row", ours, peer, 2)


def _classify(predictor: Predictor, columns: Columns) -> np.ndarray:
    return decide(predictor.outputs(columns, threads=THREADS))


def _batch_trial(name: str, lap: Lap, algorithm: str, case: Case) -> Measure:
    table, rows = case.train(), case.test(N_PREDICTED)
    if (name, algorithm) == ("oneDAL", "gradient_boosting"):
        from daal4py.mb import convert_model
        from lightgbm import LGBMClassifier

        # It converts no category splits, so this model reads the codes as numbers.
        converted = convert_model(LGBMClassifier(verbose=-1, **TREES).fit(table.X, table.y).booster_)
        run = partial(converted.predict, rows.X.astype(np.float32))
    else:
        peer = PEERS[name](algorithm, table, TREES)
        peer.fit()
        assert peer.predictor
        run = peer.predictor(rows)
    return Measure(name, best_time(run) / N_PREDICTED * 1e6, rows.score(run()))


def shap_values(bench: Bench) -> Iterator[Figure]:
    for (algorithm, (params, n_rows)), case in product(SHAP_JOBS.items(), CASES[:1]):
        model = bench.download(bench.fit(algorithm, case, params))
        run = partial(explain, model, Predictor.of(model.estimator), coded(model, case, n_rows), threads=THREADS)
        ours = Measure("treeserve", best_time(run) / n_rows * 1e6)
        peer = fastest(["LightGBM" if algorithm == "gradient_boosting" else "shap"], _shap_trial, algorithm, case)
        yield Figure(f"SHAP values, `{algorithm}` of 100", str(case), "µs a row", ours, peer, 2)


def _shap_trial(name: str, lap: Lap, algorithm: str, case: Case) -> Measure:
    """For a LightGBM model, `shap` itself calls LightGBM."""
    from shap import TreeExplainer

    params, n_rows = SHAP_JOBS[algorithm]
    model = PEERS["LightGBM" if name == "LightGBM" else "scikit-learn"](algorithm, case.train(), params).fit()
    run = partial(TreeExplainer(model).shap_values, case.test(n_rows).X, check_additivity=False)
    return Measure(name, best_time(run) / n_rows * 1e6)


def size(bench: Bench) -> Iterator[Figure]:
    for case in (Case("dense", 30_000), Case("mixed", 30_000, 0)):
        ours = bench.fit("random_forest", case, {"n_estimators": 10})["size"]["bytes"]
        file = io.BytesIO()
        joblib.dump(PEERS["scikit-learn"]("random_forest", case.train(), {"n_estimators": 10}).fit(), file)
        sizes = Measure("treeserve", ours / 1e6), Measure("scikit-learn", file.tell() / 1e6)
        yield Figure("Size on disk, `random_forest` of 10", str(case), "MB", *sizes, 3)


SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {"batch": batches, "shap": shap_values, "size": size}
