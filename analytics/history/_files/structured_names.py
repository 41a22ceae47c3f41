"""Names of series that hold both a resource and a meter."""

import re
from collections.abc import Sequence

import pyarrow as pa

from analytics.history._files.formats.range_results import roles_of
from analytics.history._files.inference.cells import Labels
from analytics.history._files.table import column_of

_AGGREGATE = re.compile(
    r"(.+)/([^/]+)/((?:rate:)?(?:mean|min|max|sum|count|median|std|first|last|\d\d?pct))"
)
_SELECTOR = re.compile(r"([\w:.]*)\s*\{(.*)\}")
_LABEL = re.compile(r'\s*([\w.]+)\s*[=:]\s*(?:"((?:[^"\\]|\\.)*+)"|([^,"]*+))\s*(?:,|$)')


def split_names(column: pa.Array) -> dict[str, pa.Array]:
    """The columns that the names stand for, or none unless every name has the same structure."""
    labels = Labels.of(column)
    used = dict(labels.in_use())
    names = list(used.values())
    roles = dict(zip(used, _aggregates(names) or _selectors(names), strict=False))
    if len({("resource_id" in each, "meter" in each) for each in roles.values()}) > 1:
        return {}
    return {
        role: pa.DictionaryArray.from_arrays(
            labels.codes,
            column_of([roles.get(code, {}).get(role, "") for code in range(len(labels.names))]),
        )
        for role in dict.fromkeys(role for each in roles.values() for role in each)
    }


def _aggregates(names: Sequence[str]) -> list[dict[str, str]]:
    """RESOURCE/METER/METHOD, as `gnocchi aggregates` prints."""
    found = []
    for name in names:
        if not (parts := _AGGREGATE.fullmatch(name)):
            return []
        meter = f"{parts[2]}/{parts[3]}".removesuffix("/mean")
        found.append({"resource_id": parts[1], "meter": meter})
    return found


def _selectors(names: Sequence[str]) -> list[dict[str, str]]:
    """name{label="text", ...}, as Grafana heads the columns of a Prometheus query."""
    label_sets = []
    for name in names:
        if not (parts := _SELECTOR.fullmatch(name)):
            return []
        labels, at = {"__name__": parts[1]} if parts[1] else {}, 0
        while at < len(parts[2]):
            if not (label := _LABEL.match(parts[2], at)):
                return []
            labels[label[1]], at = label[2] or label[3] or "", label.end()
        label_sets.append(labels)
    return roles_of(label_sets)
