"""What a replay saved and missed. docs/replay.md defines each figure."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from analytics.common.arrays import Floats, LazyArrays
from analytics.common.parallel import progress
from analytics.learning.engine import as_records
from analytics.learning.presets import Basis, ToleranceRule, Tolerances
from analytics.learning.tolerances import find_tolerances
from analytics.learning.track import Track
from ceilometer_tiered.core import TieredError, owner_of
from ceilometer_tiered.core.decisions import DEFAULT
from ceilometer_tiered.core.score import Tally

# Fixed, so that no preset can flatter itself by being more tolerant.
_YARDSTICK_SHARE = 0.1
_PERCENTILE = 95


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


def yardsticks(
    tracks: Sequence[Track], basis: Basis = Basis.FLEET, in_hindsight: bool = False
) -> Floats:
    """Each track's tolerance, set by what came before the split or, in hindsight, by everything."""

    def levels(track: Track) -> Floats:
        return track.series.levels()[: None if in_hindsight else track.start]

    meters = [track.series.facts.key.meter for track in tracks]
    rules = Tolerances(ToleranceRule(basis, _YARDSTICK_SHARE))
    return find_tolerances(meters, LazyArrays(levels, tracks), rules)


# A difference too large for a float is infinite, which rightly passes any tolerance.
@np.errstate(over="ignore", invalid="ignore")
def score(tracks: Sequence[Track], tolerances: Floats | None = None) -> Score:
    """By the fleet's yardstick, unless others are given."""
    tolerances = yardsticks(tracks) if tolerances is None else tolerances
    record, longest_wait = as_records(Tally, [Tally()]), 0
    for track, tolerance in zip(progress(tracks, "scoring", "series"), tolerances, strict=True):
        readings = track.readings()
        track.count(record, readings, tolerance)
        longest_wait = max(longest_wait, _longest_wait(track, readings.levels))
    tally = Tally(*record[0].tolist())
    if not (samples := tally.samples):
        raise TieredError("nothing after the split can be scored", "Choose an earlier --split")
    return Score(
        samples=samples,
        stored=tally.stored / samples,
        wrong=tally.wrong / samples,
        unseen=tally.unseen / max(tally.anomalies, 1),
        delivered=tally.stored / samples,
        anomalies=tally.anomalies,
        polls=tally.reads / samples,
        missed=tally.missed / samples,
        missed_of_anomalies=tally.missed / max(tally.anomalies, 1),
        stale=tally.stale / samples,
        longest_wait=longest_wait,
    )


def _longest_wait(track: Track, levels: Floats) -> int:
    """In seconds' worth of samples, so that a gap does not count as waiting."""
    read = track.read[track.start :]
    events = read[read | ~np.isnan(levels[track.start :])]
    polls = np.flatnonzero(np.concatenate(([True], events, [True])))
    return int(np.diff(polls).max() - 1) * track.series.step


def at_fixed_interval(tracks: Sequence[Track], ticks_of: Callable[[int], int]) -> list[Track]:
    """The same series as stock polls them: once in so many ticks, given their step."""

    def polled(track: Track) -> Track:
        series = track.series
        read = np.arange(series.first, series.end) % ticks_of(series.step) == 0
        read[: track.start] = False
        read &= ~np.isnan(series.values)
        return Track(series, track.start, read * np.uint8(DEFAULT))

    return list(map(polled, tracks))


@np.errstate(over="ignore", invalid="ignore")
def sum_errors(tracks: Sequence[Track], owners: int) -> dict[str, float]:
    """For each meter, the 95th percentile of the relative error of sums over so many owners.

    A meter that fewer owners have is left out, and so are the ticks at which a sum is zero.
    """
    by_meter: dict[str, dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
    for track in tracks:
        resource, meter = track.series.facts.key
        if track.start < len(track.causes):
            by_meter[meter][owner_of(resource)].append(track)
    found = {}
    for meter, by_owner in sorted(by_meter.items()):
        members = (by_owner[owner] for owner in sorted(by_owner))
        groups = (list(islice(members, owners)) for _ in range(len(by_owner) // owners))
        errors = [_errors_of_sum([each for own in group for each in own]) for group in groups]
        if sum(map(len, errors)):
            found[meter] = float(np.percentile(np.concatenate(errors), _PERCENTILE))
    return found


def _errors_of_sum(tracks: Sequence[Track]) -> Floats:
    first = min(track.series.first + track.start for track in tracks)
    true, seen = np.zeros((2, max(track.series.end for track in tracks) - first))
    for track in tracks:
        levels, shown, _ = track.readings()
        known = ~np.isnan(levels[track.start :])
        ticks = slice(track.series.first + track.start - first, track.series.end - first)
        true[ticks] += np.where(known, levels[track.start :], 0)
        seen[ticks] += np.where(known, shown[track.start :], 0)
    errors: Floats = np.abs(seen[true != 0] / true[true != 0] - 1)
    return errors[np.isfinite(errors)]
