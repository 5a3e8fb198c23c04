import numpy as np
import pytest

from core.data.folds import forward_folds, forward_holdout, labelled_folds, shuffled_folds, shuffled_holdout
from core.data.table import Sample
from tests.support.tables import coded_table


def sample_of(labels, weights=None):
    table = coded_table(np.arange(len(labels)), labels, n_classes=max(labels) + 1)
    return Sample.whole(table) if weights is None else Sample(table, np.array(weights, float))


def scored_rows(folds):
    return [fold.test.rows.tolist() for fold in folds]


@pytest.mark.parametrize("count", [2, 3, 7])
def test_each_row_is_scored_once_and_each_class_is_dealt_evenly(count):
    labels = np.random.default_rng(count).choice(4, 503, p=[0.7, 0.2, 0.09, 0.01])
    folds = shuffled_folds(sample_of(labels), count, seed=0)
    assert sorted(np.concatenate(scored_rows(folds))) == list(range(503))
    assert all((train.weights + test.weights == 1).all() for train, test in folds)
    assert np.ptp([test.class_totals() for _, test in folds], axis=0).max() <= 1


@pytest.mark.parametrize(("share", "expected"), [(0.2, [160, 40]), (0.5, [400, 100]), (0.9, [720, 180])])
def test_a_holdout_takes_its_share_of_each_class(share, expected):
    [(_, test)] = shuffled_holdout(sample_of([0] * 800 + [1] * 200), share, seed=3)
    assert test.class_totals().tolist() == expected


def test_the_seed_alone_decides_the_folds():
    first, again, other = (scored_rows(shuffled_folds(sample_of([0, 1] * 20), 4, seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_rows_of_no_weight_are_as_if_absent():
    padded = shuffled_folds(sample_of([0, 1] * 10 + [1, 1], [1] * 20 + [0, 0]), 3, seed=0)
    assert scored_rows(padded) == scored_rows(shuffled_folds(sample_of([0, 1] * 10), 3, seed=0))


@pytest.mark.parametrize(("n_rows", "n_folds", "n_holdouts"), [(1, 0, 0), (2, 2, 1), (3, 3, 1)])
def test_a_tiny_sample_gives_the_folds_that_it_can(n_rows, n_folds, n_holdouts):
    sample = sample_of([0] * n_rows)
    folds, holdouts = list(shuffled_folds(sample, 5, 0)), list(shuffled_holdout(sample, 0.01, 0))
    assert (len(folds), len(holdouts)) == (n_folds, n_holdouts)
    assert all(len(train.rows) and len(test.rows) for train, test in folds + holdouts)


def test_a_group_stays_on_one_side():
    rng = np.random.default_rng(0)
    groups = np.where(rng.random(400) < 0.1, np.nan, rng.integers(30, size=400))
    sample = sample_of(rng.integers(2, size=400))
    for train, test in [*shuffled_folds(sample, 5, 0, groups), *shuffled_holdout(sample, 0.2, 0, groups)]:
        assert not np.isin(groups[test.rows], groups[train.rows]).any()
        assert 60 <= len(test.rows) <= 100


def test_scored_rows_come_after_those_trained_on():
    times = np.random.default_rng(0).integers(40, size=300).astype(float)
    sample = sample_of([0] * 300)
    folds = [*forward_folds(sample, 4, times), *forward_holdout(sample, 0.2, times)]
    assert len(folds) == 5
    for train, test in folds:
        assert train.rows.tolist() == np.flatnonzero(times < times[test.rows].min()).tolist()
        assert 45 <= len(test.rows) <= 75


@pytest.mark.parametrize(
    ("times", "expected"), [([1, 1, 1, 1], []), ([1, 1, 1, 2], [[3]]), ([np.nan, 5, 5, 5], [[1, 2, 3]])]
)
def test_equal_times_are_never_parted(times, expected):
    assert scored_rows(forward_folds(sample_of([0] * 4), 3, np.array(times, float))) == expected


def test_rows_with_no_fold_label_are_always_trained_on():
    folds = labelled_folds(sample_of([0] * 5), np.array([7, 3, np.nan, 7, 3]))
    assert scored_rows(folds) == [[1, 4], [0, 3]]
    assert all(2 in train.rows for train, _ in folds)
