"""The demo's arithmetic of bytes, against the files that Gnocchi writes."""

import numpy as np
import pytest

from analytics.demo._at_rest import bytes_of_aggregates
from tests.support.gnocchi_store import START, Store, measure, post


def test_the_estimate_is_near_the_size_of_gnocchis_splits(tmp_path):
    store, times = Store(tmp_path, add_on=False), START + 300 * np.arange(4000)
    values = np.cumsum(np.random.default_rng(0).integers(10**6, size=len(times))).astype(float)
    post(store, "m", map(measure, times.tolist(), values))
    store.process()

    size = sum(each.stat().st_size for each in tmp_path.glob("**/agg_*/*"))
    # Arrow's LZ4 need not find the same matches as the one that Gnocchi uses.
    assert bytes_of_aggregates(times // 300, values, True) == pytest.approx(size, rel=0.05)
