import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.sorting import NEW_VALUE, ROW_MASK, sort_columns
from core.grow.thresholds import threshold_between

FINITE = st.floats(allow_nan=False, allow_infinity=False)
NEARLY_EQUAL = st.integers(0, 300).map(lambda step: 1 + step * 2.0**-52)


@settings(derandomize=True, deadline=None)
@given(st.lists(FINITE | NEARLY_EQUAL | st.just(np.nan), min_size=1, max_size=40), st.integers(1, 20))
def test_columns_sort_as_a_stable_argsort_with_each_new_value_flagged(values, repeats):
    column = np.tile(values, repeats)
    order, n_known = sort_columns(column[None], threads=1)
    expected = np.argsort(column, kind="stable")
    assert np.array_equal(order[0] & ROW_MASK, expected)
    assert n_known[0] == np.count_nonzero(~np.isnan(column))
    assert np.array_equal(order[0] >= NEW_VALUE, column[expected] > np.append(-np.inf, column[expected][:-1]))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sets(FINITE | NEARLY_EQUAL, min_size=2, max_size=2), st.booleans())
def test_a_threshold_always_separates_its_neighbours(pair, is_date):
    low, high = sorted(pair)
    assert low <= threshold_between(low, high, is_date) < high


def test_a_threshold_is_the_shortest_decimal_near_the_midpoint():
    for low, high in np.sort(np.random.default_rng(0).normal(size=(500, 2)) * 1000):
        middle = (low + high) / 2
        rounded = (round(float(middle), places) for places in range(-5, 17))
        shortest = next(value for value in rounded if abs(value - middle) <= 0.005 * (high - low))
        assert threshold_between(low, high, False) == shortest
