"""Time every algorithm on odd shapes, and every route on large models, to find what is out of line with the rest."""

import argparse
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.bench import Bench
from benchmarks.tables import Case
from benchmarks.training import ODD_CASES
from core.learners.registry import LEARNERS
from tests.support.service import table

Rows = Iterator[list[str]]

_PATIENCE = 30  # seconds for one job
_READS = ("", "/rules", "/rules?format=text", "/dot", "/svg", "/png", "/report")
_EXPORTS = tuple(f"/export?format={name}" for name in ("json", "joblib", "sql", "onnx"))
_SERVED = Case("mixed", 100_000)


def algorithms(bench: Bench) -> Rows:
    """With the default parameters, but ten trees."""
    yield ["Seconds to train", *LEARNERS]
    for case in [Case("mixed", 100), _SERVED, *ODD_CASES[1:]]:
        bench.dataset(case)
        yield [str(case), *(_time_job(bench, algorithm, case) for algorithm in LEARNERS)]


def _time_job(bench: Bench, algorithm: str, case: Case) -> str:
    params = {"n_estimators": 10} if "n_estimators" in LEARNERS[algorithm].params.model_fields else {}
    response = bench.submit(bench.dataset(case), wait=_PATIENCE, **bench.request(algorithm, case, params))
    if response.is_success:
        bench.client.delete(response.headers["location"])
    if response.status_code == 202:
        bench.wait_until_idle()  # for the worker that replaces this job's
        return f"over {_PATIENCE}"
    return _seconds(response)


def routes(bench: Bench) -> Rows:
    rows = _SERVED.test(_SERVED.n_rows).frame()
    bodies = {"JSON": rows.to_json(orient="records"), "CSV": rows.to_csv(index=False), "Parquet": rows.to_parquet()}
    models = {name: bench.fit(name, _SERVED, {}) for name in ("cart", "c50", "mars", "gradient_boosting")}
    models["random_forest"] = bench.fit("random_forest", _SERVED, {"n_estimators": 10})
    models["3,000 levels"] = bench.train(table(x0=range(3000), y=[0, 1] * 1500))

    def each(send: Callable[..., httpx.Response], path: str, **request: Any) -> list[str]:
        return [_seconds(send(f"/models/{model['id']}{path}", **request)) for model in models.values()]

    get, post = partial(each, bench.client.get), partial(each, bench.client.post)
    yield ["Seconds to answer", *models]
    for path in _READS + _EXPORTS:
        yield [f"GET {path}", *get(path)]
    for name, body in bodies.items():
        yield [f"/predict, {len(rows):,} rows as {name}", *post(f"/predict?format={name.lower()}", content=body)]
    yield [f"/evaluate, {len(rows):,} rows", *post("/evaluate", content=bodies["Parquet"])]
    yield ["/explain, 100 rows", *post("/explain", content=rows[:100].to_parquet())]


def _seconds(response: httpx.Response) -> str:
    seconds = f"{response.elapsed.total_seconds():.2f}"
    return seconds if response.is_success else f"{seconds} ({response.status_code})"


def _print(rows: Iterable[list[str]]) -> None:
    for index, row in enumerate(rows):
        print("|", " | ".join(row), "|" if index else "|\n" + "|---" * len(row) + "|", flush=True)
    print()


def main() -> None:
    parts = {"algorithms": algorithms, "routes": routes}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="both, if neither is named")
    named = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder)).start()
        try:
            for name in [named] if named else parts:
                _print(parts[name](bench))
        finally:
            bench.stop()


if __name__ == "__main__":
    main()
