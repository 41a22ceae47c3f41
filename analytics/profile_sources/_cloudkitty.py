"""What CloudKitty charges for, and how, from its metrics.yml."""

import re
from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from analytics.profile_sources._promql import PREFIX, meter_glob
from analytics.profile_sources._source import Source
from analytics.profile_sources._text import capped, is_name
from analytics.profiling import Answer, Charge, decode_fraction
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.policy import CHARGED, Profile, Selector
from ceilometer_tiered.files import read_yaml

_CALCULATIONS = {
    **{name: name for name in ("sum", "min", "max", "last", "mean")},
    "avg": "mean",
    "95pct": "p95",
    "rate:sum": "increase",
}
# Gnocchi takes (metric NAME METHOD) and (metric (NAME METHOD) (NAME METHOD)).
_METRIC_CLAUSE = re.compile(r"\(\s*metric\b((?:\s*\([^()]*\))+|[^()]*)")
_FIRST_WORD = re.compile(r"""(?:^|\()\s*["']?([^\s()"',]+)""")
_EXPORTED = re.compile(rf"\b{PREFIX}\w+")


@dataclass(frozen=True)
class _MetricRule:
    """The meters behind a metric, and its calculation or else the reason for having none."""

    meters: tuple[str, ...]
    calculation: str | None
    obstacle: str


class CloudKittySource(Source):
    role = "billing"
    opts = (
        cfg.StrOpt("path", default="/etc/cloudkitty/metrics.yml", help="CloudKitty's metrics.yml."),
    )

    def fetch(self) -> Answer:
        return read_yaml(Path(self.required("path")), _decode)


def _decode(document: Field) -> Answer:
    if not document["metrics"].entries():
        document["metrics"].fail("no metric is listed under 'metrics'", "Give CloudKitty's file")
    profiles, charges, warnings = [], [], []
    for key, rated in document["metrics"].entries():
        metric = key.partition("@#")[0]
        if not is_name(metric):
            rated.fail(f"no metric is called {key!r}", "Give each metric a key of its own")
        for entry in rated.one_or_more() or [rated]:
            unit, factor = entry["unit"].text(), decode_fraction(entry["factor"], 1)
            alias = entry["alt_name"].text("")
            name = f"CloudKitty metric {metric}" + (f" ({alias})" if alias else "")
            extra = entry["extra_args"]
            reading = (_gnocchi if extra["resource_type"] else _prometheus)(metric, extra)
            if not reading.meters:
                warnings.append(f"{name} is left out, as it is not one of Ceilometer's")
                continue
            selector = Selector(reading.meters)
            obstacle = _conversion(entry)
            if reading.calculation and not obstacle:
                charges.append(Charge(selector, reading.calculation, unit, factor))
                profiles.append(Profile(name, selector, {CHARGED: True}))
            else:
                profiles.append(Profile(name, selector, {CHARGED: True, "raw_evidence": True}))
                warnings.append(
                    f"{name} keeps every sample, as no calculation does its "
                    f"{obstacle or reading.obstacle}"
                )
    if not profiles:
        document["metrics"].fail(
            "none of these metrics is one of Ceilometer's",
            "Give each its resource_type, or take cloudkitty out of [profiles] sources",
        )
    return Answer(tuple(profiles), charges=tuple(charges), warnings=capped(warnings))


def _gnocchi(metric: str, extra: Field) -> _MetricRule:
    if query := extra["custom_query"].text(""):
        clauses = _METRIC_CLAUSE.findall(query.replace("METRIC_NAME", metric))
        named = [name for clause in clauses for name in _FIRST_WORD.findall(clause)]
        return _MetricRule(tuple(dict.fromkeys([metric, *named])), None, "custom_query")
    method = extra["aggregation_method"].text("max")
    again = extra["re_aggregation_method"].text("max")
    if again.startswith("rate:"):
        # The difference between the ends of two periods.
        calculation = "increase" if method in ("max", "last") else None
        return _MetricRule((metric,), calculation, f"{again} of {method}")
    plain = again not in ("std", "count")
    calculation = _CALCULATIONS.get(method) if plain else None
    return _MetricRule((metric,), calculation, method if plain else f"{again} of {method}")


def _prometheus(metric: str, extra: Field) -> _MetricRule:
    additions = ("query_prefix", "query_suffix", "query_function", "range_function")
    used = {key: text for key in additions if (text := extra[key].text(""))}
    names = _EXPORTED.findall(" ".join([metric, *used.values()]))
    if not names and "." in metric:
        remedy = "Add it under extra_args, as CloudKitty's Gnocchi collector requires"
        extra["resource_type"].fail("'resource_type' is missing", remedy)
    meters = tuple(dict.fromkeys(map(meter_glob, names)))
    method = extra["aggregation_method"].text("max")
    if used or names != [metric]:
        return _MetricRule(meters, None, " and ".join(used) or "recording rule")
    return _MetricRule(meters, _CALCULATIONS.get(method), method)


def _conversion(entry: Field) -> str:
    """What is done to the quantity besides multiplying it."""
    if (mutate := entry["mutate"].text("NONE")) != "NONE":
        return f"mutate: {mutate}"
    return "offset" if decode_fraction(entry["offset"], 0) else ""
