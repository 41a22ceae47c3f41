"""What a replay saved and missed. docs/replay.md defines each figure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analytics._arrays import Floats
from analytics.learning._settings import Basis, ToleranceRule, Tolerances
from analytics.learning._tolerance import find_tolerances
from analytics.replay._player import Track
from ceilometer_tiered._core.errors import TieredError

# Fixed, so that no preset can flatter itself by being more tolerant.
_YARDSTICK_SHARE = 0.1


@dataclass(frozen=True)
class Score:
    samples: int
    anomalies: int
    polls: float
    stored: float
    missed: float
    missed_of_anomalies: float
    stale: float
    longest_wait: int


def score(tracks: Sequence[Track], yardstick: Basis = Basis.FLEET) -> Score:
    levels = [track.series.levels() for track in tracks]
    tolerances = find_tolerances(
        [track.series.facts.key.meter for track in tracks],
        [each[: track.start] for track, each in zip(tracks, levels, strict=True)],
        Tolerances(ToleranceRule(yardstick, _YARDSTICK_SHARE)),
    )
    counts: Counter[str] = Counter()
    for track, each, tolerance in zip(tracks, levels, tolerances, strict=True):
        counts.update(_count(track, each, tolerance))
    samples = counts["samples"]
    if not samples:
        raise TieredError("nothing after the split can be scored", "Choose an earlier --split")
    return Score(
        samples=samples,
        anomalies=counts["anomalies"],
        polls=counts["polls"] / samples,
        stored=counts["stored"] / samples,
        missed=counts["missed"] / samples,
        missed_of_anomalies=counts["missed"] / max(counts["anomalies"], 1),
        stale=counts["stale"] / samples,
        longest_wait=max(map(_longest_wait, tracks, levels)),
    )


def _count(track: Track, levels: Floats, tolerance: float) -> dict[str, int]:
    known = np.flatnonzero(~np.isnan(levels))
    played = known[known >= track.start]
    earlier = np.concatenate(([np.nan], levels))[played]
    anomalies = played[np.abs(levels[played] - earlier) > tolerance]
    # A reader of the store sees the newest stored level. All that came before the split is there.
    in_store = known[(known < track.start) | track.stored[known]]
    shown = np.concatenate(([np.nan], levels[in_store]))[np.searchsorted(in_store, played, "right")]
    return {
        "samples": len(played),
        "anomalies": len(anomalies),
        "polls": int(track.polled[played].sum()),
        "stored": int(track.stored[played].sum()),
        "missed": int((~track.polled[anomalies]).sum()),
        "stale": int((~(np.abs(levels[played] - shown) <= tolerance)).sum()),
    }


def _longest_wait(track: Track, levels: Floats) -> int:
    """In seconds' worth of samples, so that a gap does not count as waiting."""
    polled = track.polled[track.start :]
    events = polled[polled | ~np.isnan(levels[track.start :])]
    polls = np.flatnonzero(np.concatenate(([True], events, [True])))
    return int(np.diff(polls).max() - 1) * track.series.step
