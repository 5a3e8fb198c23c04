"""One-row requests a second, with each server on one core and wrk on another."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from starlette.types import ASGIApp

from benchmarks.bench import Bench
from benchmarks.figures import Figure, Measure
from benchmarks.tables import Case
from tests.support.service import eventually, free_port

Rate = Callable[[], float]  # measures for a few seconds

KEY = "benchmark"  # Every request carries it, whether or not its server looks.
SERVED, TREES = Case("dense", 10_000), {"n_estimators": 100}
_SERVER_CORE, _LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
_MILLISECONDS = {"us": 1e-3, "ms": 1, "s": 1e3}

# MLServer needs an older Python and FastAPI than ours, and skl2onnx an older scikit-learn.
_PEERS_ENVIRONMENT = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated", "--python=3.12"]
_PEERS_ENVIRONMENT += ["--with=mlserver-sklearn", "--with=skl2onnx", "--with=scikit-learn<1.10"]


def load(url: str, bodies: list[Any], folder: Path, connections: int, seconds: int = 3) -> tuple[float, float]:
    """Requests a second and the 99th percentile in ms, from wrk, which sends the bodies in turn."""
    quoted = ", ".join(f"[==[{json.dumps(body)}]==]" for body in bodies)
    (script := folder / "load.lua").write_text(
        f"local bodies, sent, made = {{{quoted}}}, 0, {{}}\n"
        f"local headers = {{['Content-Type'] = 'application/json', Authorization = 'Bearer {KEY}'}}\n"
        "function init() for i, body in ipairs(bodies) do\n"
        "  made[i] = wrk.format('POST', nil, headers, body) end end\n"
        "function request() sent = sent + 1; return made[sent % #made + 1] end\n"
    )
    command = ["taskset", "-c", str(_LOAD_CORE), "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency"]
    output = subprocess.run([*command, "-s", script, url], check=True, capture_output=True, text=True).stdout
    rate, p99 = re.search(r"Requests/sec:\s+([\d.]+)", output), re.search(r"99%\s+([\d.]+)(\w+)", output)
    if not rate or not p99 or "Non-2xx" in output:
        raise RuntimeError(output)
    return float(rate[1]), float(p99[1]) * _MILLISECONDS[p99[2]]


def served_forest(bench: Bench) -> tuple[str, list[dict[str, float]]]:
    model = bench.fit("random_forest", SERVED, TREES)
    records = SERVED.test(500).frame().drop(columns="y").round(4).to_dict("records")
    bench.predict(model, records[0])
    return f"{bench.url}/models/{model['id']}/predict", records


def answers(url: str, body: Any, post: Callable[..., httpx.Response] = httpx.post) -> bool:
    with suppress(httpx.TransportError):
        return post(url, json=body, headers={"Authorization": f"Bearer {KEY}"}).is_success
    return False


def one_row(bench: Bench) -> Iterator[Figure]:
    url, records = served_forest(bench)
    (home := bench.folder / "peers").mkdir()
    np.savez(home / "table.npz", X=SERVED.train().X, y=SERVED.train().y)
    script = Path(__file__).with_name("peer_forest.py")
    subprocess.run([*_PEERS_ENVIRONMENT, "python", "-P", script, home, str(TREES["n_estimators"])], check=True)
    rows = [list(record.values()) for record in records]
    path = httpx.URL(url).path
    settings = {"TREESERVE_DATA_DIR": str(bench.data_dir), "TREESERVE_API_KEYS": KEY}
    onnx_bodies, onnx_settings = [{"rows": [row]} for row in rows], {"ONNX_MODEL": str(home / "forest.onnx")}
    with (
        _uvicorn(["--factory", "app.main:create_app"], settings, path, records, bench.folder) as ours,
        _uvicorn(["--factory", "benchmarks.rates:bare_app"], settings, path, records, bench.folder) as bare,
        _uvicorn(["benchmarks.onnx_service:app"], onnx_settings, "/predict", onnx_bodies, bench.folder) as onnx,
        _mlserver(rows, home) as mlserver,
    ):
        best = np.max([[rate() for rate in (ours, bare, onnx, mlserver)] for _ in range(3)], axis=0)
    work, rate = "One row a request, `random_forest` of 100, one core", Measure("treeserve", best[0])
    for peer, target in [(Measure("FastAPI with ONNX Runtime", best[2]), 3), (Measure("MLServer", best[3]), 50)]:
        yield Figure(work, str(SERVED), "a second", rate, peer, target, more_is_better=True)
    cost = Measure("treeserve", 100 * (1 - best[0] / best[1]))
    yield Figure("The cost of keys, request ids and metrics", str(SERVED), "% of the rate", cost, None, 10)


def bare_app() -> ASGIApp:
    """The service without its guard and its monitor."""
    from app.main import create_api
    from app.predictions.fast import FastPredictions

    return FastPredictions(create_api())


def _uvicorn(app: list[str], settings: dict[str, str], path: str, bodies: list[Any], folder: Path) -> Any:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", *app, f"--port={port}", "--log-level=warning", "--no-access-log"]
    command += ["--no-server-header", "--no-proxy-headers"]
    return _serving(command, settings, f"http://127.0.0.1:{port}{path}", bodies, folder)


def _mlserver(rows: list[list[float]], home: Path) -> Any:
    model = {
        "name": "forest",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "forest.joblib"},
    }
    (home / "model-settings.json").write_text(json.dumps(model))
    ports = {f"{name}_port": free_port() for name in ("http", "grpc", "metrics")}
    settings = {"host": "127.0.0.1", "debug": False, "parallel_workers": 0} | ports
    (home / "settings.json").write_text(json.dumps(settings))
    bodies = [{"inputs": [{"name": "X", "datatype": "FP64", "shape": [1, len(row)], "data": row}]} for row in rows]
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/forest/infer"
    scratch = {f"MLSERVER_{name}_DIR": str(home / name) for name in ("METRICS", "ENVIRONMENTS")}
    return _serving([*_PEERS_ENVIRONMENT, "mlserver", "start", str(home)], scratch, url, bodies, home)


@contextmanager
def _serving(command: list[str], settings: dict[str, str], url: str, bodies: list[Any], folder: Path) -> Iterator[Rate]:
    pinned = ["taskset", "-c", str(_SERVER_CORE), *command]
    with subprocess.Popen(pinned, env=os.environ | settings, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: answers(url, bodies[0]))
            yield lambda: load(url, bodies, folder, 32)[0]
        finally:
            server.terminate()


SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {"one-row": one_row}
