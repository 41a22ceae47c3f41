"""What a reader of the store is shown, and how far sums of that are from the truth."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from analytics.compute.arrays import Floats, Ints
from analytics.simulator import Track
from ceilometer_tiered.core import Kind, owner_of

_PERCENTILE = 95


@np.errstate(over="ignore", invalid="ignore")
def shown_levels(track: Track, levels: Floats) -> Floats:
    """A gauge's last delivered value, or a counter's mean rate between two delivered readings.

    All that came before the split is in the store, and so are the readings beside a gap.
    """
    absent, known = np.isnan(levels), track.delivered
    known[: track.start] = True
    if track.series.kind is not Kind.CUMULATIVE:
        known[0] = True
        known[1:] |= absent[:-1]
        held: Floats = levels[np.flatnonzero(known)[np.cumsum(known) - 1]]
        return held
    known |= absent | np.append(absent[1:], True)
    spans: Ints = np.cumsum(known) - known
    means: Floats = np.bincount(spans, levels) / np.bincount(spans)
    return means[spans]


@np.errstate(over="ignore", invalid="ignore")
def sum_errors(tracks: Sequence[Track], owners: int) -> dict[str, float]:
    """For each meter, the 95th percentile of the relative error of sums over so many owners.

    A meter that fewer owners have is left out, and so are the ticks at which a sum is zero.
    """
    by_meter: dict[str, dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
    for track in tracks:
        resource, meter = track.series.facts.key
        if track.start < len(track.outcomes):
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
    true, shown = np.zeros((2, max(track.series.end for track in tracks) - first))
    for track in tracks:
        levels = track.series.levels()
        cells = track.start + np.flatnonzero(~np.isnan(levels[track.start :]))
        true[cells + track.series.first - first] += levels[cells]
        shown[cells + track.series.first - first] += shown_levels(track, levels)[cells]
    errors: Floats = np.abs(shown[true != 0] / true[true != 0] - 1)
    return errors[np.isfinite(errors)]
