"""The labels of Ceilometer's exporter and sg-core, under the names that samples use."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from analytics.common.arrays import Ints
from analytics.history.series import NO_POINTS, Points, overlay
from ceilometer_tiered.core import Kind

Labels = Mapping[str, str]

DEFAULT_STEP = 300
_FAST = "ceilometer_fast_"
_SAMPLE_NAMES = {
    "vm_instance": ("host",),
    "flavor_id": ("flavor.id",),
    "flavor_name": ("instance_type", "flavor.name"),
    "server_group": ("user_metadata.server_group",),
    "availability_zone": ("availability_zone",),
}


def is_ceilometers(labels: Labels) -> bool:
    return bool(labels.get("resource")) and labels.get("__name__", "ceil").startswith("ceil")


def _is_fast(labels: Labels) -> bool:
    """Whether these are the readings that tiers add between a meter's polls."""
    meter = re.sub(r"\W", "_", labels.get("counter", ""))
    return labels.get("__name__") == _FAST + meter


def metadata_of(labels: Labels) -> dict[str, str]:
    metadata = {
        name: labels[label]
        for label, names in _SAMPLE_NAMES.items()
        if label in labels and (label, labels[label]) != ("server_group", "none")
        for name in names
    }
    if text := labels.get("resource_name"):
        # An instance's label is 'display_name:name', and libvirt's names have no colon.
        display_name, colon, name = text.rpartition(":")
        if colon and "vm_instance" in labels:
            metadata |= {"display_name": display_name, "name": name}
        else:
            metadata |= {"display_name": text, "name": text}
    return metadata


def as_one_series(label_sets: Sequence[tuple[Labels, Points]], kind: Kind) -> Points:
    """A renamed, resized or migrated instance has a new set of labels for the same series."""
    held = _freshest([points for labels, points in label_sets if not _is_fast(labels)])
    fast = _freshest([points for labels, points in label_sets if _is_fast(labels)])
    return _with_fast(held, fast, kind)


def _with_fast(held: Points, fast: Points, kind: Kind) -> Points:
    """A meter's polls, which the exporter repeats, and the faster readings between them.

    A repeat that a newer reading contradicts is left out. A gauge may have gone back to that
    value, so its repeats count again after Ceilometer's default interval.
    """
    if not len(fast.times) or not len(held.times):
        return overlay([held, fast])
    since = changed_at(held)
    newest = np.maximum(np.searchsorted(fast.times, held.times, "right") - 1, 0)
    read_at = fast.times[newest]
    stale = (since < read_at) & (read_at <= held.times) & (fast.values[newest] != held.values)
    if kind is not Kind.CUMULATIVE:
        stale &= held.times < read_at + DEFAULT_STEP
    return overlay([held.at(~stale), fast, held.at(since == held.times)])


def changed_at(points: Points) -> Ints:
    changed = np.diff(points.values, prepend=np.nan) != 0
    return np.maximum.accumulate(np.where(changed, points.times, 0))


def _freshest(label_sets: Sequence[Points]) -> Points:
    """One series from its sets of labels: at each time, the value that changed most recently.

    An exporter goes on repeating an old set's last value after a migration, and several agents
    that take turns to publish each repeat their own.
    """
    if not label_sets:
        return NO_POINTS
    since = [changed_at(points) for points in label_sets]
    # Of sets that appear together, the one that goes on changing longest is the live one.
    last_change = [np.full_like(each, each[-1]) for each in since]
    points = Points.joined(label_sets)
    return overlay([points.at(np.lexsort((np.concatenate(last_change), np.concatenate(since))))])
