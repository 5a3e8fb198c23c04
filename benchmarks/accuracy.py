"""Cross-validate each ensemble beside its peer, with default parameters and the same folds, on every public table."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.peers import PEERS, THREADS
from benchmarks.tables import Generated
from core.data.table import Table
from core.predict.predictor import Predictor
from tests.support.reference import CLASSIFICATION_TABLES, reference_table
from tests.support.tables import fit

REGRESSION_TABLES = ("auto_mpg", "cpu", "california_housing")
PAIRS = dict.fromkeys(("bagging", "random_forest", "extra_trees", "adaboost"), "scikit-learn")
PAIRS["gradient_boosting"] = "LightGBM"
_FOLDS, _MOST_SHUFFLES, _ROWS_TO_SCORE = 5, 10, 3000  # A small table is shuffled until chance matters little.


def for_peer(table: Table, peer: str) -> Generated:
    """scikit-learn gets one column for each category, and medians in the gaps."""
    X, n_classes = table.columns.T, len(table.schema.target.classes)
    levels = {index: len(f.categories) for index, f in enumerate(table.schema.features) if f.categories}
    if peer == "LightGBM":
        return Generated(X, table.target, n_classes, levels)
    frame = pd.get_dummies(pd.DataFrame(X), columns=list(levels), dummy_na=True, dtype=float)
    return Generated(frame.fillna(frame.median()).to_numpy(), table.target, n_classes, {})


def lead(algorithm: str, peer: str, table: Table) -> float:
    """By how many points of accuracy, or hundredths of R², we are ahead."""
    given, leads = for_peer(table, peer), []
    for seed in range(min(-(-_ROWS_TO_SCORE // table.n_rows), _MOST_SHUFFLES)):
        folds = np.random.default_rng(seed).permutation(table.n_rows) % _FOLDS
        ours, theirs = np.empty((2, table.n_rows))
        for held in (folds == fold for fold in range(_FOLDS)):
            outputs = Predictor.of(fit(algorithm, table, ~held, THREADS).estimator).outputs(table.columns)[held]
            ours[held] = outputs.argmax(axis=1) if given.n_classes else outputs[:, 0]
            other = PEERS[peer](algorithm, given.rows(~held), {})
            other.fit()
            theirs[held] = other.predictor(given.rows(held))()
        leads.append(100 * (given.score(ours) - given.score(theirs)))
    return float(np.mean(leads))


def main() -> None:
    warnings.simplefilter("ignore")
    tables = {name: reference_table(name, "j48") for name in CLASSIFICATION_TABLES}
    tables |= {name: reference_table(name, "mars_degree1") for name in REGRESSION_TABLES}
    print("| Table | Rows | " + " | ".join(f"`{algorithm}`" for algorithm in PAIRS) + " |")
    print("|---" * (2 + len(PAIRS)) + "|")
    leads = {}
    for name, table in sorted(tables.items(), key=lambda item: item[1].n_rows):
        leads[name] = [lead(algorithm, peer, table) for algorithm, peer in PAIRS.items()]
        _print_row(name, f"{table.n_rows:,}", leads[name])
    for label, fewest_rows in [("any", 0), ("100 or more", 100)]:
        chosen = [leads[name] for name, table in tables.items() if table.n_rows >= fewest_rows]
        _print_row("**Mean**", label, np.mean(chosen, axis=0))


def _print_row(name: str, rows: str, leads: Iterable[float]) -> None:
    print("| " + " | ".join([name, rows, *(f"{lead:+z.1f}" for lead in leads)]) + " |", flush=True)


if __name__ == "__main__":
    main()
