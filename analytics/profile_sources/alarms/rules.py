"""What an alarm's rule reads, in Gnocchi's and Prometheus' terms."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from analytics.profile_sources.source import is_name, shown
from ceilometer_tiered.core import Field, FieldError

_READ_NO_METER = ("event", "loadbalancer_member_health")


@dataclass(frozen=True)
class OfResource:
    resource_id: str
    metric: str


@dataclass(frozen=True)
class OfMetric:
    metric_id: str


@dataclass(frozen=True)
class OfSearch:
    """A search for resources. `metric` is a wildcard, and Aodh confined it to `project`."""

    resource_type: str
    query: str
    metric: str
    project: str | None


@dataclass(frozen=True)
class OfPrometheus:
    query: str
    project: str | None


@dataclass(frozen=True)
class Unknown:
    reason: str


Target = OfResource | OfMetric | OfSearch | OfPrometheus | Unknown


def targets_of(alarm: Field) -> Iterator[Target]:
    """What an alarm reads. A bad part, which Aodh allows in a composite, is `Unknown`."""
    kind = alarm["type"].text()
    pending = [(kind, alarm[f"{kind}_rule"])] if kind not in _READ_NO_METER else []
    while pending:
        kind, rule = pending.pop()
        try:
            if kind == "composite":
                parts = rule["and"].items() + rule["or"].items()
                pending += [(part["type"].text("composite"), part) for part in reversed(parts)]
            else:
                yield from _targets(kind, rule)
        except FieldError as error:
            yield Unknown(f"its rule cannot be read: {shown(error.cause)}")


def scope_of(rule: Field) -> str | None:
    """The project that Aodh adds to a Prometheus query."""
    project = rule["scope_to_project"].value
    return project if isinstance(project, str) and is_name(project) else None


def _targets(kind: str, rule: Field) -> list[Target]:
    match kind:
        case "gnocchi_resources_threshold":
            return [OfResource(rule["resource_id"].text(""), rule["metric"].text(""))]
        case "gnocchi_aggregation_by_metrics_threshold":
            return [OfMetric(each.text("")) for each in rule["metrics"].items()]
        case "gnocchi_aggregation_by_resources_threshold":
            query, metric = rule["query"].text(""), rule["metric"].text("")
            return [OfSearch(rule["resource_type"].text(""), query, metric, _confinement(query))]
        case "prometheus":
            # A composite's part is listed with the scope_to_project of whoever last made an alarm.
            return [OfPrometheus(rule["query"].text(""), None)]
    return [Unknown(f"its type, {shown(kind)}, is not known")]


def _confinement(query: str) -> str | None:
    """The project in the filter that Aodh wraps round a tenant's query."""
    try:
        parsed = json.loads(query)
    except (ValueError, RecursionError):
        return None
    match parsed:
        case {"and": [{"or": [own, {"and": [collected, {"=": {"project_id": str(project)}}]}]}, _]}:
            # The project that Ceilometer writes as would see every project's resources.
            if own == {"=": {"created_by_project_id": project}} != collected and is_name(project):
                return project
    return None
