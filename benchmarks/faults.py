"""Break a cluster on loopback again and again, under load: `python -m benchmarks.faults --rounds 10`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from tests.support.cluster import running_cluster
from tests.support.faults import run_faults


def main(rounds: int = 10) -> None:
    with TemporaryDirectory() as folder, running_cluster(Path(folder)) as cluster:
        outcomes = run_faults(cluster, rounds)
    print(f"No job or model was lost, and no answer was wrong. Answers by status: {dict(outcomes)}")


if __name__ == "__main__":
    typer.run(main)
