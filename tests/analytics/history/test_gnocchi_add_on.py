"""Filling what the add-on's driver says is stored. tests/live asks a whole Gnocchi."""

import numpy as np
import pytest

from analytics.history._servers.gnocchi.sparse import _filled
from analytics.history.series import Points
from gnocchi_tiered import STORED_POINTS, UNBROKEN_RUNS, Flag
from tests.support.gnocchi_store import START, Store, at, beat, marked, post


def as_points(pairs):
    times, values = zip(*pairs, strict=True)
    return Points(np.array(times), np.array(values))


@pytest.mark.parametrize("kind", [0, Flag.COUNTER])
def test_the_stored_points_and_the_runs_give_the_whole_answer(tmp_path, kind):
    store, times = Store(tmp_path, add_on=True), range(START, START + 9000, 300)
    post(store, "m", *(marked(times[n], v, kind) for n, v in ((0, 0), (10, 50), (20, 250))))
    beat(store, [*times[:13], *times[16:]], START)
    store.process()
    start = str(at(times[3]))[:19]
    whole, stored, runs = (
        as_points(store.read("r", "m", start=start + part))
        for part in ("", STORED_POINTS, UNBROKEN_RUNS)
    )

    assert (len(stored.times), len(whole.times)) == (6, 24)
    assert np.array_equal(_filled(stored, runs, 300), whole)
    # A worker without the add-on answers the second query with every stored point.
    assert _filled(stored, as_points(store.read("r", "m", as_stock=True)), 300) is None
