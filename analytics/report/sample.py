"""The part of a large history that a report is of, where it is split, and how far it misleads."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from analytics.common.arrays import Mask
from analytics.history.series import History, between, span
from analytics.history.sources import HistorySource, stream_history
from analytics.learning.sample import first_owners, sampled_history
from analytics.learning.track import Track
from analytics.replay.trial import without_warnings
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, format_duration

_CONFIDENCE = 0.95
# Over four weeks of 10,000 series at stock's interval. Gnocchi is far slower to read than a file.
_MOST_SAMPLES, _MOST_FROM_GNOCCHI = 100_000_000, 25_000_000
# What a series in Gnocchi is taken to hold, before any has been read.
_USUAL_STEP, _USUAL_SPAN = 300, 8 * WEEK
_SHARE_LEARNED = 0.6
_MOST_PLAYED = 4 * WEEK
_MOST_TIMES = 1_000_000
# An export of so many days falls a step short of them.
_SLACK = 2 * HOUR


@dataclass(frozen=True)
class Coverage:
    """How much of the history a sample holds."""

    owners: int
    all_owners: int
    series: int
    all_series: int


def read_sample(
    source: HistorySource,
    since: int | None,
    now: int,
    most_samples: int | None,
    scratch: Path | None,
) -> tuple[History, Coverage | None]:
    """The whole history if it is small enough, and otherwise whole owners drawn by a hash."""
    if source.is_only_gnocchi:
        listed = _listed(source, since)
        span = _USUAL_SPAN if since is None else now - since
        each = span // (source.granularity or _USUAL_STEP)
        room = most_samples or _MOST_FROM_GNOCCHI
        owners = set(first_owners(((key, each) for key in listed), room))
        history = source.read(since, None, lambda facts: owner_of(facts.key.resource_id) in owners)
        return history, _coverage(owners, listed)
    with stream_history(source, since, None, scratch) as shards:
        keys = [extent.facts.key for extent in shards.extents]
        room = most_samples or _MOST_SAMPLES
        if sum(extent.samples for extent in shards.extents) <= room:
            return shards.load(), None
        history = sampled_history(shards, room)
    return history, _coverage({owner_of(series.key.resource_id) for series in history}, keys)


def _listed(source: HistorySource, since: int | None) -> list[SeriesKey]:
    """Gnocchi's series, without a point of any."""
    keys: list[SeriesKey] = []

    def note(facts: Facts) -> bool:
        keys.append(facts.key)
        return False

    with without_warnings():
        source.read(since, None, note)
    return keys


def _coverage(owners: set[str], keys: Iterable[SeriesKey]) -> Coverage | None:
    of_series = [owner_of(key.resource_id) for key in keys]
    drawn = sum(owner in owners for owner in of_series)
    if drawn == len(of_series):
        return None
    return Coverage(len(owners), len(set(of_series)), drawn, len(of_series))


def margin_of_error(
    tracks: Sequence[Track], counted: Callable[[Track], Mask], coverage: Coverage | None
) -> float | None:
    """Half the confidence interval of the share of samples that are `counted`.

    It is a ratio estimated from a sample of clusters, the owners, drawn without replacement.
    """
    if coverage is None:
        return None
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for track in tracks:
        known = ~np.isnan(track.series.levels()[track.start :])
        total = totals[owner_of(track.series.facts.key.resource_id)]
        total[0] += int(counted(track)[track.start :][known].sum())
        total[1] += int(known.sum())
    if len(totals) < 2:
        return 1.0
    hits, samples = np.array(list(totals.values())).T
    residuals = hits - samples * hits.sum() / samples.sum()
    unseen = 1 - coverage.owners / coverage.all_owners
    error = math.sqrt(unseen * residuals.var(ddof=1) / len(totals)) / samples.mean()
    return min(float(stdtrit(len(totals) - 1, (1 + _CONFIDENCE) / 2) * error), 1)


def choose_split(history: History) -> int:
    """Whole weeks to learn from, up to three fifths of the history, and at most four to play."""
    first, last = _bulk(history)
    length = last - first + _SLACK
    if length < WEEK + DAY:
        raise TieredError(
            f"the history covers {format_duration(last - first)}, and a report needs eight days: "
            "a week to learn from and a day to replay",
            "Export more; four weeks or so give a fair picture",
        )
    weeks = max(1, int(_SHARE_LEARNED * length / WEEK), (length - _MOST_PLAYED) // WEEK)
    return first + weeks * WEEK


def _bulk(history: History) -> tuple[int, int]:
    """The span of the history, without a few stray timestamps far from all the others."""
    every = 1 + sum(len(series.times) for series in history) // _MOST_TIMES
    times = np.concatenate([series.times[::every].copy() for series in history])
    low, high = np.quantile(times, (0.001, 0.999), method="nearest").tolist()
    return span(between(history, low - WEEK, high + WEEK))
