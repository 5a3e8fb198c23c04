"""Break a running cluster under load, and check that it loses nothing and never answers wrongly."""

import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx

from tests.support.problems import problem
from tests.support.service import SLOW, table

_OUTAGE_SECONDS = 2


class Load:
    """Trains and predicts through both replicas. Each model has a label of its own, so a wrong answer shows."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.labels = {}  # by the id of each accepted job
        self.outcomes = Counter()
        self._numbers = itertools.count()
        self._done = Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor()
        self._loops = [self._pool.submit(self._repeat, *each) for each in ((self._train, 1), (self._predict, 0.05))]
        return self

    def __exit__(self, *_):
        self._done.set()
        self._pool.shutdown()
        for loop in self._loops:
            loop.result()

    def check_that_nothing_was_lost(self):
        for model, label in self.labels.items():
            for replica in self.cluster.replicas:
                ended = replica.ended(model)
                assert ended["status"] == "ready", ended
                assert replica.predict(model, {"x": 1})["predictions"] == [label]

    def _repeat(self, action, pause):
        while not self._done.wait(pause):
            try:
                self.outcomes[action(random.choice(self.cluster.replicas)).status_code] += 1
            except httpx.TransportError:
                self.outcomes["no connection"] += 1

    def _train(self, replica):
        label = f"low{next(self._numbers)}"
        response = replica.submit(small_table(label))
        if response.status_code == 202:
            self.labels[response.json()["id"]] = label
        else:
            assert response.status_code in (503, 507), response.text
            problem(response, response.status_code)
        return response

    def _predict(self, replica):
        if not self.labels:
            return replica.client.get("/ready")
        model = random.choice(list(self.labels))
        response = replica.client.post(f"/models/{model}/predict", json={"x": 1})
        if response.status_code == 200:
            assert (response.json()["model"], response.json()["predictions"]) == (model, [self.labels[model]])
        else:
            assert response.status_code in (409, 503, 507), response.text
            problem(response, response.status_code)
        return response


def small_table(label):
    return table(x=[1, 2, 8, 9], y=[label, label, "z", "z"])


def kill_a_worker(cluster):
    for process in random.choice(cluster.workers).spawned(1):
        process.kill()


def kill_a_replica(cluster):
    replica = random.choice(cluster.replicas)
    replica.kill()
    replica.start()


def kill_the_scheduler(cluster):
    cluster.scheduler.kill()
    cluster.scheduler.launch()


def restart_the_database(cluster):
    replica = cluster.replicas[0]
    loaded = replica.train(small_table("loaded"))
    replica.predict(loaded, {"x": 1})
    with cluster.postgres.down():
        assert "database" in problem(replica.client.get("/models"), 503)
        time.sleep(_OUTAGE_SECONDS)
        assert replica.predict(loaded, {"x": 1})["predictions"] == ["loaded"]
        assert replica.client.get("/ready").status_code == 200


def fill_a_disk(cluster):
    replica = random.choice(cluster.replicas)
    with replica.disk_full():
        assert "disk is full" in problem(replica.submit(small_table("refused")), 507)
        time.sleep(_OUTAGE_SECONDS)


def corrupt_an_artifact(cluster):
    replica = random.choice(cluster.replicas)
    model = replica.train(small_table("restored"))["id"]
    (blob,) = cluster.bucket.list(f"models/{model}").collect()
    whole = bytes(cluster.bucket.get(blob["path"]).bytes())
    cluster.bucket.put(blob["path"], whole[:-20] + b"?" * 20)
    assert "corrupt" in problem(replica.client.post(f"/models/{model}/predict", json={"x": 1}), 503)
    cluster.bucket.put(blob["path"], whole)
    assert replica.predict(model, {"x": 1})["predictions"] == ["restored"]


FAULTS = (kill_a_worker, kill_a_replica, kill_the_scheduler, restart_the_database, fill_a_disk, corrupt_an_artifact)


def run_faults(cluster, rounds):
    """Each fault once a round, in a random order, while a slower job is under way. Gives the load's outcomes."""
    with Load(cluster) as load:
        for _ in range(rounds):
            for fault in random.sample(FAULTS, len(FAULTS)):
                slower = random.choice(cluster.replicas).submit(SLOW["data"], validation={"folds": 20})
                load.labels[slower.json()["id"]] = "b"
                time.sleep(random.random())
                fault(cluster)
    load.check_that_nothing_was_lost()
    return load.outcomes
