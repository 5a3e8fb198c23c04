"""Train, predict and delete for a long time, and show what the service holds: `python -m benchmarks.soak`."""

import time
from tempfile import TemporaryDirectory

import typer

from tests.support.service import STEP, Service
from tests.support.soak import footprint, live_one_life

_READINGS = 10


def main(minutes: float = 10) -> None:
    with TemporaryDirectory() as folder:
        service, models = Service(folder).start(), 0
        try:
            service.client.delete(f"/models/{service.train(STEP)['id']}")  # The clock starts once the workers have.
            print("  models  memory MB  open files  files  disk MB")
            for _ in range(_READINGS):
                deadline = time.monotonic() + 60 * minutes / _READINGS
                while time.monotonic() < deadline:
                    live_one_life(service)
                    models += 2
                memory, open_files, files, disk = footprint(service)
                print(f"{models:8} {memory / 1e6:10.1f} {open_files:11} {files:6} {disk / 1e6:8.1f}")
        finally:
            service.stop()


if __name__ == "__main__":
    typer.run(main)
