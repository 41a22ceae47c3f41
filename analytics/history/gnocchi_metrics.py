"""Which of Gnocchi's metrics to read, as which series and at what granularity."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from analytics.history.request import Request
from ceilometer_tiered.core import Facts, SeriesKey, flatten_metadata
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK

LOG = logging.getLogger(__name__)

Document = Mapping[str, Any]

# With no start given, this much fine history is worth more than eight weeks of coarse.
_ENOUGH = 4 * WEEK
_CONTAINER_METERS = ("storage.containers.", "radosgw.containers.")
_BOOKKEEPING = frozenset(
    {"id", "original_resource_id", "type", "metrics", "project_id", "user_id", "creator"}
    | {"created_by_project_id", "created_by_user_id", "started_at", "ended_at"}
    | {"revision_start", "revision_end"}
)
# Ceilometer's gnocchi_resources.yaml, read backwards. Other attributes keep their names.
_SAMPLE_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "instance": {
        "host": ("instance_host",),
        "flavor_id": ("flavor.id",),
        "flavor_name": ("instance_type", "flavor.name"),
        "server_group": ("user_metadata.server_group",),
    },
    "instance_disk": {"name": ("disk_name",)},
    "instance_network_interface": {"name": ("vnic_name",)},
    "host": {"host_name": ("host",)},
}
_DEVICES = ("instance_disk", "instance_network_interface")
_DURATION = re.compile(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")


class Metric(NamedTuple):
    id: str
    facts: Facts
    granularity: int
    # What the archive policy keeps. Only the add-on answers for any other granularity.
    kept: int
    has_rate: bool

    def as_kept(self) -> "Metric":
        return self._replace(granularity=self.kept)


def choose_metrics(
    resources: Sequence[Document], metrics: Sequence[Document], request: Request
) -> list[Metric]:
    policies = {metric["id"]: metric["archive_policy"] for metric in metrics}
    instances = {each["id"]: each for each in resources if each["type"] == "instance"}
    sizes: dict[str, int | None] = {}
    unfit = defaultdict(set)
    chosen = []
    for resource in resources:
        metadata = _metadata(resource)
        if resource["type"] in _DEVICES and (owner := instances.get(resource.get("instance_id"))):
            metadata = _metadata(owner) | metadata
        for meter, metric_id in resource["metrics"].items():
            facts = Facts(_key(resource, meter), resource["project_id"], metadata)
            # A metric can be deleted between the two listings.
            if not (policy := policies.get(metric_id)) or not request.takes(facts):
                continue
            if policy["name"] not in sizes:
                sizes[policy["name"]] = _granularity(policy, request)
            if size := sizes[policy["name"]]:
                has_rate = "rate:mean" in policy["aggregation_methods"]
                chosen.append(Metric(metric_id, facts, request.granularity or size, size, has_rate))
            else:
                unfit[policy["name"]].add(meter)
    for name, meters in sorted(unfit.items()):
        left_out = ", ".join(sorted(meters))
        LOG.warning("archive policy %r keeps no mean, so these are left out: %s", name, left_out)
    return chosen


def _key(resource: Document, meter: str) -> SeriesKey:
    """Gnocchi hashes an id that is not a UUID, after the publisher has turned '/' into '_'."""
    name = resource["original_resource_id"]
    if meter.startswith(_CONTAINER_METERS):
        project = resource["project_id"]
        if not (project and name.startswith(f"{project}_")):
            project = name.partition("_")[0]
        if name != project:
            name = f"{project}/{name[len(project) + 1 :]}"
    return SeriesKey(name, meter)


def _metadata(resource: Document) -> dict[str, str]:
    names = _SAMPLE_NAMES.get(resource["type"], {})
    kept = (key for key in resource if key not in _BOOKKEEPING)
    return flatten_metadata({name: resource[key] for key in kept for name in names.get(key, [key])})


def _granularity(policy: Document, request: Request) -> int | None:
    """Unasked, the finest that reaches back to the start, or the one that reaches furthest."""
    reaches = {
        int(size): _seconds(item["timespan"]) if item.get("timespan") else math.inf
        for item in policy["definition"]
        if (size := _seconds(item["granularity"])).is_integer()
    }
    if "mean" not in policy["aggregation_methods"] or not reaches:
        return None
    if request.granularity:
        return request.granularity if request.granularity in reaches else min(reaches)
    start, end = request.span
    needed: float = request.now - (end - _ENOUGH if request.start is None else start)
    # "The last 30 days" is a little over 30 days by the time that it is asked for.
    needed = min(0.99 * needed, max(reaches.values()))
    return min(size for size, reach in reaches.items() if reach >= needed)


def _seconds(text: str) -> float:
    """Gnocchi writes a duration as Python prints one: '30 days, 0:00:00'."""
    if not (found := _DURATION.fullmatch(text)):
        raise ValueError(text)
    units = (DAY, HOUR, MINUTE, 1)
    return sum(float(part or 0) * unit for part, unit in zip(found.groups(), units, strict=True))
