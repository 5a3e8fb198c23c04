"""What a client sees: request rates, latency under training, small jobs, uploads and restarts."""

import io
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.bench import Bench
from benchmarks.figures import Figure, Measure
from benchmarks.measuring import best_time, watch_memory
from benchmarks.peers import PEERS
from benchmarks.tables import Case
from tests.support.service import eventually, free_port

SERVED, TREES = Case("dense", 10_000), {"n_estimators": 100}
_SERVER_CORE, _LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
_MILLISECONDS = {"us": 1e-3, "ms": 1, "s": 1e3}


def load(url: str, bodies: list[Any], folder: Path, connections: int, seconds: int = 5) -> tuple[float, float]:
    """Requests a second and the 99th percentile in ms, from wrk, which sends the bodies in turn."""
    quoted = ", ".join(f"[==[{json.dumps(body)}]==]" for body in bodies)
    (script := folder / "load.lua").write_text(
        f"local bodies, sent, made = {{{quoted}}}, 0, {{}}\n"
        "function init() for i, body in ipairs(bodies) do\n"
        "  made[i] = wrk.format('POST', nil, {['Content-Type'] = 'application/json'}, body) end end\n"
        "function request() sent = sent + 1; return made[sent % #made + 1] end\n"
    )
    command = ["taskset", "-c", str(_LOAD_CORE), "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency"]
    output = subprocess.run([*command, "-s", script, url], check=True, capture_output=True, text=True).stdout
    rate, p99 = re.search(r"Requests/sec:\s+([\d.]+)", output), re.search(r"99%\s+([\d.]+)(\w+)", output)
    if not rate or not p99 or "Non-2xx" in output:
        raise RuntimeError(output)
    return float(rate[1]), float(p99[1]) * _MILLISECONDS[p99[2]]


def _served(bench: Bench) -> tuple[str, list[dict[str, float]]]:
    model = bench.fit("random_forest", SERVED, TREES)
    records = SERVED.test(500).frame().drop(columns="y").round(4).to_dict("records")
    bench.predict(model, records[0])
    return f"{bench.url}/models/{model['id']}/predict", records


def one_row(bench: Bench) -> Iterator[Figure]:
    url, records = _served(bench)
    peer = Measure("FastAPI with ONNX Runtime", _onnx_rate(bench.folder, records))
    pids, cores = [bench.process.pid, *(child.pid for child in bench.descendants())], os.sched_getaffinity(0)
    for pid in pids:
        os.sched_setaffinity(pid, {_SERVER_CORE})
    rate = max(load(url, records, bench.folder, 32)[0] for _ in range(2))
    for pid in pids:
        os.sched_setaffinity(pid, cores)
    work = "One row a request, `random_forest` of 100, one core"
    yield Figure(work, str(SERVED), "a second", Measure("treeserve", rate), peer, 3, more_is_better=True)


def _onnx_rate(folder: Path, records: list[dict[str, float]]) -> float:
    from skl2onnx import to_onnx

    table = SERVED.train()
    forest = PEERS["scikit-learn"]("random_forest", table, TREES).fit()
    graph = to_onnx(forest, table.X[:1].astype(np.float32), options={"zipmap": False})
    (path := folder / "forest.onnx").write_bytes(graph.SerializeToString())
    port, bodies = free_port(), [{"rows": [list(record.values())]} for record in records]
    url = f"http://127.0.0.1:{port}/predict"
    command = ["taskset", "-c", str(_SERVER_CORE), sys.executable, "-m", "uvicorn", "benchmarks.onnx_service:app"]
    environment = os.environ | {"ONNX_MODEL": str(path)}
    with subprocess.Popen([*command, f"--port={port}", "--log-level=warning"], env=environment) as server:
        try:
            eventually(lambda: _answers(url, bodies[0]))
            return max(load(url, bodies, folder, 32)[0] for _ in range(2))
        finally:
            server.terminate()


def _answers(url: str, body: Any, post: Callable[..., httpx.Response] = httpx.post) -> bool:
    with suppress(httpx.TransportError):
        return post(url, json=body).is_success
    return False


def latency(bench: Bench) -> Iterator[Figure]:
    url, records = _served(bench)
    fields = {"algorithm": "random_forest", "params": {"n_estimators": 2000}}
    job = bench.submit(bench.dataset(Case("dense", 100_000)), **fields).json()
    bench.wait_until_running(job["id"])
    p99 = Measure("treeserve", load(url, records, bench.folder, 8)[1])
    bench.client.delete(f"/models/{job['id']}")
    yield Figure("p99 of predictions while every core trains", "8 connections", "ms", p99, None, 10)

    bench.stop()
    started = time.perf_counter()
    bench.launch()
    eventually(lambda: _answers(url, records[0], bench.client.post), pause=0.05)
    restart = Measure("treeserve", time.perf_counter() - started)
    yield Figure("First prediction after a restart", str(SERVED), "s", restart, None, 3)
    time.sleep(5)
    bench.wait_until_idle()


def small_job(bench: Bench) -> Iterator[Figure]:
    case, times = Case("mixed", 1000), []
    case.train().frame().to_csv(path := bench.folder / "small.csv", index=False)
    for _ in range(15):
        time.sleep(0.2)
        started = time.perf_counter()
        bench.train(path)
        times.append(time.perf_counter() - started)
    median = Measure("treeserve", statistics.median(times))
    yield Figure("From posting a CSV to ready, with five folds", str(case), "s", median, None, 0.15)


def upload(bench: Bench) -> Iterator[Figure]:
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.Table.from_pandas(Case("mixed", 1_000_000).train().frame().round(6)), text)
    header, _, rows = text.getvalue().partition(b"\n")
    rows = rows * 2
    rows = rows[: rows.index(b"\n", 100_000_000) + 1]
    path, measures = bench.folder / "large.csv", []
    for repeats in (1, 10):
        with path.open("wb") as file:
            file.writelines([header, b"\n", *[rows] * repeats])
        os.sync()
        command = ["curl", "-sSf", "-o", os.devnull, "-X", "POST", "-T", path, f"{bench.url}/datasets"]
        growth = watch_memory([bench.process.pid, *(process.pid for process in bench.descendants())])
        seconds = best_time(lambda command=command: subprocess.run(command, check=True))
        measures.append(Measure("treeserve", seconds, peak_bytes=growth()))
    yield Figure("A CSV becomes a dataset", "100 MB", "s", measures[0], None, 2)
    yield Figure("A CSV becomes a dataset", "1 GB", "s", measures[1], None, 13 * measures[0].value)


SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "small-job": small_job,
    "one-row": one_row,
    "latency": latency,
    "upload": upload,
}
