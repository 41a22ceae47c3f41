import tracemalloc
from itertools import product

import numpy as np
import pytest
import ruptures
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.history.grid import regularise
from analytics.learning.change_points import Fpop, find_changes, find_starts
from analytics.learning.presets import COSTS, ChangePointSettings, Search
from ceilometer_tiered.core import Kind, TieredError
from tests.support.workloads import STEP, series

NAN = np.nan
EXACT = ChangePointSettings(Search.EXACT, "l2", 0.05, 4)
NOISE = np.random.default_rng(0).normal(0, 0.3, 60)

SHAPES = {
    "noise": lambda random, size: random.normal(0, 1, size),
    "steps": lambda random, size: (
        np.cumsum(random.normal(0, 3, size) * (random.random(size) < 0.1))
        + random.normal(0, 0.1, size)
    ),
    "ties": lambda random, size: random.integers(0, 3, size).astype(float),
    "ramp": lambda random, size: np.arange(size) * random.choice([-0.5, 0.01, 1]),
    "constant": lambda random, size: np.full(size, random.normal()),
}


def cost_of(signal, starts, penalty):
    segments = np.split(signal - signal[0], starts)
    return sum(((each - each.mean()) ** 2).sum() for each in segments) + penalty * len(starts)


def ruptures_optimum(signal, penalty):
    if len(signal) == 1:
        return 0
    pelt = ruptures.Pelt("l2", min_size=1, jump=1)
    return cost_of(signal, pelt.fit_predict(signal - signal[0], penalty)[:-1], penalty)


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    size=st.sampled_from([1, 2, 3, 7, 25, 60]),
    penalty=st.sampled_from([0.001, 0.05, 0.5, 2.0, 30.0]),
    units=st.sampled_from([(0, 1), (2.0**36, 1), (2.0**40, 2.0**30)]),
)
def test_the_exact_search_reaches_ruptures_optimal_cost(shape, seed, size, penalty, units):
    offset, scale = units
    signal = offset + scale * SHAPES[shape](np.random.default_rng(seed), size)
    penalty *= scale**2
    starts = find_starts(signal, ChangePointSettings(Search.EXACT, "l2", penalty, 4))
    optimum = ruptures_optimum(signal, penalty)
    assert cost_of(signal, starts, penalty) == pytest.approx(optimum, rel=1e-6, abs=1e-9)


def test_the_exact_search_reaches_that_cost_on_a_week_of_samples():
    signal = SHAPES["steps"](np.random.default_rng(1), 2016)
    ends = ruptures.KernelCPD("linear", min_size=1).fit_predict(signal, pen=0.05)
    found = cost_of(signal, find_starts(signal, EXACT), 0.05)
    assert found == pytest.approx(cost_of(signal, ends[:-1], 0.05))


def test_the_exact_search_is_a_ruptures_estimator():
    signal = np.repeat([5.0, 50.0, 7.0], 10)[:, None]
    pelt = ruptures.Pelt("l2", min_size=1, jump=1)
    assert isinstance(Fpop(), ruptures.base.BaseEstimator)
    assert Fpop().fit(signal).predict(pen=1) == pelt.fit(signal).predict(pen=1) == [10, 20, 30]


def activity(levels, tolerance=10, how=EXACT):
    return find_changes(np.array(levels, float), tolerance, how)


@pytest.mark.parametrize(
    ("levels", "tolerance", "expected"),
    [
        ([5, 5, 50, 50], 10, [NAN, 0, 1, 0]),
        ([5, 5, 10, 10], 10, [NAN, 0, 0.125, 0]),
        ([5, 5.2, 4.9, 5.1], 10, [NAN, 0, 0, 0]),
        ([5, 5, NAN, 50, 50], 10, [NAN, 0, NAN, NAN, 0]),
        ([1.8e19, 5, 5, 50, 50], 10, [NAN, 1, 0, 1, 0]),
        ([5, 5, 1e308, 5, 50, 50], 1e-3, [NAN, 0, 1, 1, 1, 0]),
        ([0, 0, 1e-200, 1e9, 1e9], 0, [NAN, 0, 1, 1, 0]),
        ([5], 0, [NAN]),
        ([NAN, NAN], 0, [NAN, NAN]),
        ([NAN, NAN], 10, [NAN, NAN]),
    ],
    ids=[
        "a jump", "half a tolerance", "noise", "a gap", "a wild first sample", "a huge sample",
        "no tolerance", "one sample", "nothing known, no tolerance", "nothing known",
    ],
)  # fmt: skip
def test_activity_is_the_size_of_each_change_that_was_seen(levels, tolerance, expected):
    np.testing.assert_array_equal(activity(levels, tolerance), expected)


def test_a_counters_reset_is_no_change_point():
    totals = [0, 3000, 6000, 9000, 600, 3600, 6600]
    counter = series("vm", np.arange(7) * STEP, totals, Kind.CUMULATIVE)
    np.testing.assert_array_equal(
        activity(regularise(counter, STEP).levels(), 1), [NAN, NAN, 0, 0, NAN, NAN, 0]
    )


def selectable():
    for search, cost in product(Search, COSTS):
        try:
            yield pytest.param(ChangePointSettings(search, cost, 0.05, 4), id=f"{search}-{cost}")
        except TieredError:
            continue


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("how", list(selectable()))
class TestEverySearchAndCost:
    def test_finds_a_step(self, how):
        found = activity(np.repeat([5, 50], 30) + NOISE, how=how)
        # Some costs need segments of five samples, and so place a change only roughly.
        assert found[25:36].max() > 0.3

    def test_sees_nothing_that_matters_in_noise(self, how):
        assert np.nanmax(activity(5 + NOISE, how=how)) < 0.01

    @pytest.mark.parametrize(
        "levels",
        [[7] * 30, [1], [1, 90], [0] * 15 + [90], [0, 90] * 9, range(17), [1e12] * 20 + [3e12] * 9],
        ids=["constant", "one", "two", "last", "alternating", "ramp", "bytes"],
    )
    def test_survives_a_degenerate_signal(self, how, levels):
        found = activity(levels, how=how)[1:]
        assert ((found >= 0) & (found <= 1)).all()


@pytest.mark.parametrize(
    ("search", "cost"), [("exact", "l1"), ("kernel", "ar"), ("pelt", "cosine")]
)
def test_a_cost_that_a_search_lacks_is_refused(search, cost):
    with pytest.raises(TieredError, match=f"the {search} search has no {cost} cost"):
        ChangePointSettings(Search(search), cost, 0.05, 4)


@pytest.mark.parametrize("cost", ["rbf", "mahalanobis"])
def test_a_cost_with_quadratic_memory_refuses_a_long_series(cost):
    with pytest.raises(TieredError, match="would need 1289 MiB"):
        activity(range(13_000), how=ChangePointSettings(Search.BINSEG, cost, 0.05, 4))


def test_the_kernel_search_builds_no_matrix_of_every_pair():
    levels = np.repeat([5, 50], 500)
    tracemalloc.start()
    found = activity(levels, how=ChangePointSettings(Search.KERNEL, "rbf", 0.05, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.flatnonzero(found == 1).tolist() == [500]
    assert peak < len(levels) ** 2


def test_a_window_longer_than_the_series_still_finds_its_step():
    how = ChangePointSettings(Search.WINDOW, "l2", 0.05, 1000)
    assert activity(np.repeat([5, 50], 30), how=how)[30] == 1
