"""The labels of Ceilometer's exporter and sg-core, under the names that samples use."""

from collections.abc import Mapping, Sequence

import numpy as np

from analytics.history.series import Points

Labels = Mapping[str, str]

_SAMPLE_NAMES = {
    "vm_instance": ("host",),
    "flavor_id": ("flavor.id",),
    "flavor_name": ("instance_type", "flavor.name"),
    "server_group": ("user_metadata.server_group",),
    "availability_zone": ("availability_zone",),
}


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


def freshest(label_sets: Sequence[Points]) -> Points:
    """One series from its sets of labels: at each time, the value that changed most recently.

    An exporter goes on repeating an old set's last value after a migration, and several agents
    that take turns to publish each repeat their own.
    """
    since = [
        np.maximum.accumulate(np.where(np.diff(values, prepend=np.nan) != 0, times, 0))
        for times, values in label_sets
    ]
    # Of sets that appear together, the one that goes on changing longest is the live one.
    last_change = [np.full_like(each, each[-1]) for each in since]
    times, values = (np.concatenate(arrays) for arrays in zip(*label_sets, strict=True))
    order = np.lexsort((np.concatenate(last_change), np.concatenate(since), times))
    kept = order[np.append(np.diff(times[order]) > 0, True)]
    return Points(times[kept], values[kept])
