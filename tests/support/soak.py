"""Use a service for a long time, and measure what it holds on to."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.support.faults import small_table


class Footprint(NamedTuple):
    memory_bytes: int
    open_files: int
    files: int
    disk_bytes: int


def footprint(service):
    processes = [psutil.Process(service.process.pid), *service.descendants()]
    sizes = []
    for path in service.data_dir.rglob("*"):
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    memory = sum(process.memory_full_info().uss for process in processes)
    return Footprint(memory, sum(process.num_fds() for process in processes), len(sizes), sum(sizes))


def live_one_life(service):
    """A dataset and two models, from upload to removal."""
    dataset = service.client.post("/datasets", json=small_table("low")).json()["id"]
    for data in (dataset, small_table("low")):
        model = service.train(data, alias="soak")["id"]
        for _ in range(5):
            assert service.predict("soak", {"x": 1})["model"] == model
        assert service.client.post("/models/soak/predict?format=csv&rule=true", content="x\n1\n").is_success
        assert service.client.delete(f"/models/{model}?force=true").is_success
    assert service.client.delete(f"/datasets/{dataset}").is_success


def move_an_alias_under_load(mover, predictors, moves):
    """Gives the number of predictions, every one of which was a 200 and wholly from the model that it named."""
    labels = {mover.train(small_table(label))["id"]: label for label in ("first", "second")}
    models = list(labels)

    def move(count):
        for number in range(count):
            assert mover.client.put("/aliases/shuttle", json={"model": models[number % 2]}).is_success

    def predict(service):
        count = 0
        while not moving.done():
            answer = service.predict("shuttle", {"x": 1})
            assert answer["predictions"] == [labels[answer["model"]]]
            count += 1
        return count

    move(1)
    with ThreadPoolExecutor() as pool:
        moving = pool.submit(move, moves)
        count = sum(pool.map(predict, predictors))
        moving.result()
    return count
