"""The real service with its default settings, driven through HTTP."""

import os
import time
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.figures import Measure
from benchmarks.measuring import best_time, watch_memory
from benchmarks.peers import THREADS
from benchmarks.tables import Case
from core.model.artifact import load_model
from core.model.model import Model
from tests.support.service import Service


class Bench(Service):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, concurrent_jobs="", niceness="", threads=THREADS)
        self.dataset = cache(self._store)

    def start(self) -> Bench:
        super().start()
        self.wait_until_idle()
        return self

    def wait_until_idle(self) -> None:
        """Workers load their kernels at start, which must not be counted against a peer or against us."""
        while True:
            before = self._cpu_seconds()
            time.sleep(1)
            if self._cpu_seconds() - before < 0.15:
                return

    def request(self, algorithm: str, case: Case, params: dict[str, Any]) -> dict[str, Any]:
        task = "classification" if case.n_classes else "regression"
        weight = "w" if case.shape == "weighted" else None
        return {"algorithm": algorithm, "task": task, "weight": weight, "params": params, "validation": "none"}

    def fit(self, algorithm: str, case: Case, params: dict[str, Any], **fields: Any) -> dict[str, Any]:
        return self.train(self.dataset(case), **self.request(algorithm, case, params) | fields)

    def time_fit(self, algorithm: str, case: Case, params: dict[str, Any], **fields: Any) -> Measure:
        self.dataset(case)
        os.sync()
        growth, models = watch_memory(process.pid for process in self.descendants()), []
        seconds = best_time(lambda: models.append(self.fit(algorithm, case, params, **fields)))
        peak = growth()
        rows = case.test().frame().to_parquet()
        scores = self.client.post(f"/models/{models[0]['id']}/evaluate", content=rows).raise_for_status().json()
        for model in models:
            self.client.delete(f"/models/{model['id']}")
        return Measure("treeserve", seconds, scores["accuracy" if case.n_classes else "r2"], peak)

    def download(self, model: dict[str, Any]) -> Model:
        path = self.folder / "model.joblib"
        path.unlink(missing_ok=True)
        path.write_bytes(self.client.get(f"/models/{model['id']}/export?format=joblib").raise_for_status().content)
        return load_model(path)

    def _store(self, case: Case) -> str:
        content = case.train().frame().to_parquet()
        return str(self.client.post("/datasets", content=content).raise_for_status().json()["id"])

    def _cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.descendants())
