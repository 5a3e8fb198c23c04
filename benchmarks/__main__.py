"""Run treeserve beside its peers, and print the figures as a Markdown table."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import predicting, rates, serving, training
from benchmarks.bench import Bench
from benchmarks.figures import HEADER

SUITES = training.SUITES | predicting.SUITES | rates.SUITES | serving.SUITES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"all, if none is named: {', '.join(SUITES)}")
    names = parser.parse_args().suites or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder)).start()
        try:
            bench.fit("cart", training.Case("mixed", 1000), {})
            bench.wait_until_idle()
            print(HEADER, flush=True)
            for name in names:
                for figure in SUITES[name](bench):
                    print(figure, flush=True)
        finally:
            bench.stop()


if __name__ == "__main__":
    main()
