"""The history that a replayed cloud would have had to learn from."""

import numpy as np

from analytics.history._series import SeriesHistory
from analytics.playback._stage import Track
from ceilometer_tiered._core.series import Kind


def as_recorded(track: Track, now: int) -> SeriesHistory:
    """All from before the split. After it, the polled ticks, as restored from what was stored."""
    series = track.series
    cells = np.flatnonzero(~np.isnan(series.values) & (series.times < now))
    learned = cells < track.start
    sent = cells[learned | track.stored[cells]]
    # What was held back after the last sample sent has not arrived yet.
    polled = cells[(learned | track.polled[cells]) & (cells <= sent.max(initial=-1))]
    if not len(polled) or series.kind is Kind.GAUGE:
        values = series.values[sent[np.searchsorted(sent, polled, "right") - 1]]
    elif series.kind is Kind.CUMULATIVE:
        values = np.interp(polled, sent, series.values[sent])
    else:
        sums = np.diff(np.nancumsum(series.values)[sent], prepend=0)
        counts = np.diff(np.searchsorted(cells, sent), prepend=-1)
        values = (sums / counts)[np.searchsorted(sent, polled)]
    return SeriesHistory(series.facts, series.kind, series.times[polled], values, series.step)
