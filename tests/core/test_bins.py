import numpy as np
import pytest

from core.data.bins import UNKNOWN, bin_sample
from core.data.table import Sample
from tests.support.tables import coded_table

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(5, size=n) - 2.0,
    "heavy tail": lambda rng, n: rng.pareto(0.7, size=n),
    "mostly zero": lambda rng, n: np.where(rng.random(n) < 0.9, 0, rng.normal(size=n)),
    "huge": lambda rng, n: rng.uniform(-1, 1, size=n) * 1.7e308,
    "neighbours": lambda rng, n: 5e-324 * rng.integers(300, size=n),
    "constant": lambda rng, n: np.full(n, 5.0),
    "all unknown": lambda rng, n: np.full(n, np.nan),
}


def bins_of(values, max_bins=255, weights=None, categories=None):
    table = coded_table(values, np.zeros(len(values)), categories=categories)
    return bin_sample(Sample.whole(table) if weights is None else Sample(table, weights), max_bins, threads=1)


@pytest.mark.parametrize("max_bins", [2, 3, 16, 255])
@pytest.mark.parametrize("kind", COLUMNS)
def test_bins_are_the_ordered_runs_of_the_samples_own_values(kind, max_bins):
    rng = np.random.default_rng(0)
    values = COLUMNS[kind](rng, 3000)
    values[rng.random(3000) < 0.1] = np.nan
    in_sample = rng.random(3000) < 0.7
    bins = bins_of(values, max_bins, in_sample.astype(float))
    codes, n_bins, known = bins.codes[0], bins.n_bins[0], ~np.isnan(values)
    assert n_bins - 1 == min(max_bins, len(np.unique(values[in_sample & known])))
    assert np.all(codes[~known] == UNKNOWN)
    for code in range(1, n_bins):
        held = values[in_sample & (codes == code)]
        assert (bins.low[0, code], bins.high[0, code]) == (held.min(), held.max())
    expected = np.minimum(np.searchsorted(bins.high[0, 1:n_bins], values[known]) + 1, n_bins - 1)
    assert np.array_equal(codes[known], expected)


def test_a_dominant_value_takes_one_bin_and_leaves_the_rest_to_the_others():
    values = COLUMNS["mostly zero"](np.random.default_rng(0), 50_000)
    codes = bins_of(values).codes[0]
    assert not np.isin(codes[values != 0], codes[values == 0]).any()
    assert np.bincount(codes[values != 0]).max() < np.count_nonzero(values) / 100


def test_bins_keep_the_variance_of_a_heavy_tail():
    values = np.random.default_rng(0).lognormal(sigma=2.5, size=100_000)
    codes = bins_of(values).codes[0]
    means = np.bincount(codes, values)[codes] / np.bincount(codes)[codes]
    assert np.var(values - means) < 0.001 * np.var(values)


def test_each_category_is_its_own_bin_until_a_byte_cannot_hold_them():
    values = np.array([254, np.nan, 0])
    narrow, wide = bins_of(values, 2, categories={0: 255}), bins_of(values, 2, categories={0: 256})
    assert narrow.codes[0].tolist() == [255, UNKNOWN, 1]
    assert (narrow.is_wide[0], wide.is_wide[0], wide.n_bins[0]) == (False, True, 257)
