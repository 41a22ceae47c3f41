"""Saved answers of Prometheus' query API."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from analytics.history._files.inference.columns import LABEL_SET, METADATA
from analytics.history._servers.prometheus.labels import metadata_of

_RESOURCE_LABELS = (
    "resource", "resource_id", "instance_id", "uuid", "domain", "vm", "instance", "host", "node",
)  # fmt: skip
_METER_LABELS = ("counter", "meter", "__name__")
_PROJECT_LABELS = ("project", "project_id")
_UNKNOWN = ("+Inf", "-Inf")


class Result(NamedTuple):
    position: int
    given: dict[str, str]
    points: list[Any]


def is_result(value: object) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("metric"), dict)
        and any(isinstance(value.get(key), list) for key in ("values", "value", "histograms"))
    )


def series_in(results: Sequence[Mapping[str, Any]]) -> Iterator[Result]:
    labels = [{key: str(text) for key, text in each["metric"].items()} for each in results]
    for index, given in enumerate(roles_of(labels)):
        yield Result(index, given, _points(results[index]))


def roles_of(label_sets: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """What each set of labels says of its series, by role."""
    found = []
    for labels, names in zip(label_sets, _names(label_sets), strict=True):
        given = {METADATA + key: text for key, text in metadata_of(labels).items()}
        given |= names | _first("project_id", _PROJECT_LABELS, labels)
        if labels.get("__name__", "").endswith("_total") and "counter" not in labels:
            given["type"] = "cumulative"
        found.append(given | {LABEL_SET: repr(sorted(labels.items()))})
    return found


def _points(result: Mapping[str, Any]) -> list[Any]:
    values = result.get("values")
    if not isinstance(values, list):
        return [result["value"]] if "value" in result else []
    if isinstance(times := result.get("timestamps"), list) and len(times) == len(values):
        # VictoriaMetrics exports the two apart.
        return [list(pair) for pair in zip(times, values, strict=True)]
    # A division by zero is no sample.
    return [
        [pair[0], None] if isinstance(pair, list) and pair and pair[-1] in _UNKNOWN else pair
        for pair in values
    ]


def _first(role: str, keys: Sequence[str], labels: Mapping[str, str]) -> dict[str, str]:
    return next(({role: labels[key]} for key in keys if labels.get(key)), {})


def _names(label_sets: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """A series' resource and meter.

    Outside Ceilometer, series that share a name and an instance differ in other labels.
    """
    names = [
        _first("resource_id", _RESOURCE_LABELS, labels) | _first("meter", _METER_LABELS, labels)
        for labels in label_sets
    ]
    namesakes = defaultdict(list)
    for index, labels in enumerate(label_sets):
        if not (
            labels.get("resource") and labels.get("__name__", "ceilometer_").startswith("ceil")
        ):
            namesakes[tuple(names[index].items())].append(index)
    for indices in namesakes.values():
        shared = set.intersection(*(set(label_sets[index].items()) for index in indices))
        for index in indices:
            if own := sorted(set(label_sets[index].items()) - shared):
                differences = ",".join(f"{key}={text}" for key, text in own)
                names[index]["resource_id"] = (
                    f"{names[index].get('resource_id', '')}{{{differences}}}"
                )
    return names
