"""What a replay saved and missed. docs/replay.md defines each figure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analytics.compute.arrays import Floats, Ints, LazyArrays
from analytics.compute.progress import progress
from analytics.learning import find_tolerances
from analytics.presets import Basis, ToleranceRule, Tolerances
from analytics.replay._reader import shown_levels
from analytics.simulator import Track
from ceilometer_tiered.core import SeriesKey, TieredError

# Fixed, so that no preset can flatter itself by being more tolerant.
_YARDSTICK_SHARE = 0.1
# A sender that stays exactly at the tolerance is not wrong for its rounding.
_MARGIN, _LEAST_ERROR = 1.0001, 1e-9


@dataclass(frozen=True)
class Score:
    samples: int
    stored: float
    wrong: float
    unseen: float
    delivered: float
    anomalies: int
    polls: float
    missed: float
    missed_of_anomalies: float
    stale: float
    longest_wait: int


# A difference too large for a float is infinite, which rightly passes any tolerance.
@np.errstate(over="ignore", invalid="ignore")
def score(
    tracks: Sequence[Track], yardstick: Basis = Basis.FLEET, in_hindsight: bool = False
) -> Score:
    """The yardstick is set by what came before the split or, in hindsight, by everything."""

    def yardstick_levels(track: Track) -> Floats:
        return track.series.levels()[: None if in_hindsight else track.start]

    tolerances = find_tolerances(
        [track.series.facts.key.meter for track in tracks],
        LazyArrays(yardstick_levels, tracks),
        Tolerances(ToleranceRule(yardstick, _YARDSTICK_SHARE)),
    )
    counts: Counter[str] = Counter()
    by_key, longest_wait = {track.series.facts.key: track for track in tracks}, 0
    for track, tolerance in zip(progress(tracks, "scoring", "series"), tolerances, strict=True):
        levels = track.series.levels()
        counts.update(_count(track, levels, _stored_levels(track, levels, by_key), tolerance))
        longest_wait = max(longest_wait, _longest_wait(track, levels))
    samples = counts["samples"]
    if not samples:
        raise TieredError("nothing after the split can be scored", "Choose an earlier --split")
    return Score(
        samples=samples,
        anomalies=counts["anomalies"],
        polls=counts["polls"] / samples,
        stored=counts["stored"] / samples,
        wrong=counts["wrong"] / samples,
        unseen=counts["unseen"] / max(counts["anomalies"], 1),
        delivered=counts["delivered"] / samples,
        missed=counts["missed"] / samples,
        missed_of_anomalies=counts["missed"] / max(counts["anomalies"], 1),
        stale=counts["stale"] / samples,
        longest_wait=longest_wait,
    )


def _stored_levels(track: Track, levels: Floats, tracks: Mapping[SeriesKey, Track]) -> Floats:
    """The newest stored level at each tick. A follower is read from its leader."""
    series, relation = track.series, track.relation
    ticks = np.arange(series.first, series.end) * series.step
    leader = tracks.get(series.facts.key._replace(meter=relation.leader)) if relation else None
    if relation is None or leader is None:
        return _newest_stored(track, levels, ticks)
    led = _newest_stored(leader, leader.series.levels(), ticks)
    return np.where(track.stored, levels, relation.slope * led + relation.intercept)


def _newest_stored(track: Track, levels: Floats, ticks: Ints) -> Floats:
    """At each tick, given in seconds. All that came before the split is in the store."""
    known = np.flatnonzero(~np.isnan(levels))
    cells = known[(known < track.start) | track.stored[known]]
    stored_at = (track.series.first + cells) * track.series.step
    return np.concatenate(([np.nan], levels[cells]))[np.searchsorted(stored_at, ticks, "right")]


def _count(track: Track, levels: Floats, newest: Floats, tolerance: float) -> dict[str, int]:
    known = np.flatnonzero(~np.isnan(levels))
    played = known[known >= track.start]
    earlier = np.concatenate(([np.nan], levels))[played]
    anomalies = played[np.abs(levels[played] - earlier) > tolerance]
    wrong = np.abs(shown_levels(track, levels) - levels) > tolerance * _MARGIN + _LEAST_ERROR
    return {
        "wrong": int(wrong[played].sum()),
        "unseen": int(wrong[anomalies].sum()),
        "delivered": int(track.delivered[played].sum()),
        "samples": len(played),
        "anomalies": len(anomalies),
        "polls": int(track.polled[played].sum()),
        "stored": int(track.stored[played].sum()),
        "missed": int((~track.polled[anomalies]).sum()),
        "stale": int((~(np.abs(levels[played] - newest[played]) <= tolerance)).sum()),
    }


def _longest_wait(track: Track, levels: Floats) -> int:
    """In seconds' worth of samples, so that a gap does not count as waiting."""
    polled = track.polled[track.start :]
    events = polled[polled | ~np.isnan(levels[track.start :])]
    polls = np.flatnonzero(np.concatenate(([True], events, [True])))
    return int(np.diff(polls).max() - 1) * track.series.step
