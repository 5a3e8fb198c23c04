"""What a client sees: request rates, latency under training, small jobs, uploads and restarts."""

import io
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.csv

from benchmarks.bench import Bench
from benchmarks.figures import Figure, Measure
from benchmarks.measuring import best_time, watch_memory
from benchmarks.rates import SERVED, answers, load, served_forest
from benchmarks.tables import Case
from tests.support.service import eventually


def latency(bench: Bench) -> Iterator[Figure]:
    url, records = served_forest(bench)
    fields = {"algorithm": "random_forest", "params": {"n_estimators": 2000}}
    job = bench.submit(bench.dataset(Case("dense", 100_000)), **fields).json()
    bench.wait_until_running(job["id"])
    p99 = Measure("treeserve", load(url, records, bench.folder, 8, seconds=10)[1])
    bench.client.delete(f"/models/{job['id']}")
    yield Figure("p99 of predictions while every core trains", "8 connections", "ms", p99, None, 10)

    bench.stop()
    started = time.perf_counter()
    bench.launch()
    eventually(lambda: answers(url, records[0], bench.client.post), pause=0.05)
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
        if repeats == 1:
            subprocess.run(command, check=True)  # starts the process that reads large tables
        growth = watch_memory([bench.process.pid, *(process.pid for process in bench.descendants())])
        seconds = best_time(lambda command=command: subprocess.run(command, check=True))
        measures.append(Measure("treeserve", seconds, peak_bytes=growth()))
    url, records = served_forest(bench)
    with subprocess.Popen(command):
        p99 = Measure("treeserve", load(url, records, bench.folder, 8, seconds=8)[1])
    yield Figure("A CSV becomes a dataset", "100 MB", "s", measures[0], None, 2)
    yield Figure("A CSV becomes a dataset", "1 GB", "s", measures[1], None, 13 * measures[0].value)
    yield Figure("p99 of predictions while 1 GB is read", "8 connections", "ms", p99, None, 10)


SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "small-job": small_job,
    "latency": latency,
    "upload": upload,
}
