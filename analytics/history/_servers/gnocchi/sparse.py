"""Reading a Gnocchi that has the add-on: only its stored points, which are filled in here."""

from collections.abc import Sequence

import numpy as np

from analytics.history._servers.gnocchi.api import GnocchiApi
from analytics.history.series import NO_POINTS, Points
from ceilometer_tiered.core.times import as_timestamp
from gnocchi_tiered import STORED_POINTS, UNBROKEN_RUNS, rise


class SparseGnocchiApi(GnocchiApi):
    """Asks as stock would be asked, until `is_sparse` is set."""

    is_sparse = False

    def means(self, ids: Sequence[str], size: int, start: int, end: int) -> dict[str, Points]:
        if not self.is_sparse:
            return super().means(ids, size, start, end)
        # Runs come first. A tick that arrives meanwhile then adds a point, and spoils no run.
        runs = self._part(ids, size, start, end, UNBROKEN_RUNS)
        stored = self._part(ids, size, start, end, STORED_POINTS)
        filled = {
            key: _filled(each, runs.get(key, NO_POINTS), size) for key, each in stored.items()
        }
        return {key: points for key, points in filled.items() if points is not None}

    def _part(
        self, ids: Sequence[str], size: int, start: int, end: int, part: str
    ) -> dict[str, Points]:
        query = {"start": as_timestamp(start) + part, "stop": as_timestamp(end)}
        means = ["metric", *([each, "mean"] for each in ids)]
        return self._evaluate(means, query | {"granularity": str(size)})


def _filled(stored: Points, runs: Points, size: int) -> Points | None:
    """None if the replies do not fit together, as when a worker without the add-on gave one."""
    if not len(runs.times) or not len(stored.times):
        return stored
    lengths = np.abs(runs.values)
    ends = runs.times + (lengths - 1) * size
    fits = (
        np.isin(runs.times, stored.times).all()
        and (lengths == np.maximum(1, lengths.round())).all()
        and (runs.times[1:] > ends[:-1] + size).all()
        and ends[-1] <= stored.times[-1]
    )
    if not fits:
        return None
    grids = (
        np.arange(first, int(last) + 1, size) for first, last in zip(runs.times, ends, strict=True)
    )
    times = np.union1d(stored.times, np.concatenate(list(grids)))
    before = np.searchsorted(stored.times, times, "right") - 1
    after = np.minimum(before + 1, len(stored.times) - 1)
    share = (times - stored.times[before]) / np.maximum(
        1, stored.times[after] - stored.times[before]
    )
    start, is_counter = stored.values[before], runs.values[0] < 0
    return Points(times, start + rise(is_counter, start, stored.values[after], share))
