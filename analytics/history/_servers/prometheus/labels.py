"""The labels of Ceilometer's exporter and sg-core, under the names that samples use."""

from collections.abc import Mapping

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
