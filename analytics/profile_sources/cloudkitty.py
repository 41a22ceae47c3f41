"""What CloudKitty charges for, and how, from its metrics.yml."""

import re
from pathlib import Path

from oslo_config import cfg

from analytics.profile_sources.answer import Answer, Charge
from analytics.profile_sources.charges import (
    UNSUPPORTED,
    HourlyRule,
    decode_fraction,
    decode_hourly_rule,
    rated_metadata,
)
from analytics.profile_sources.promql import PREFIX, meter_glob
from analytics.profile_sources.source import Source, capped, is_name
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.policy import CHARGED, Profile, Selector
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.files import read_yaml

# Gnocchi takes (metric NAME METHOD) and (metric (NAME METHOD) (NAME METHOD)).
_METRIC_CLAUSE = re.compile(r"\(\s*metric\b((?:\s*\([^()]*\))+|[^()]*)")
_FIRST_WORD = re.compile(r"""(?:^|\()\s*["']?([^\s()"',]+)""")
_EXPORTED = re.compile(rf"\b{PREFIX}\w+")


class CloudKittySource(Source):
    role = "billing"
    opts = (
        cfg.StrOpt("path", default="/etc/cloudkitty/metrics.yml", help="CloudKitty's metrics.yml."),
    )

    def fetch(self) -> Answer:
        return read_cloudkitty(Path(self.required("path")))


def read_cloudkitty(path: Path) -> Answer:
    return read_yaml(path, _decode)


def _decode(document: Field) -> Answer:
    if not document["metrics"].entries():
        document["metrics"].fail("no metric is listed under 'metrics'", "Give CloudKitty's file")
    profiles, charges, warnings = [], [], []
    for key, rated in document["metrics"].entries():
        metric = key.partition("@#")[0]
        if not is_name(metric):
            rated.fail(f"no metric is called {key!r}", "Give each metric a key of its own")
        for entry in rated.one_or_more() or [rated]:
            unit, alias = entry["unit"].text(), entry["alt_name"].text("")
            decode_fraction(entry["factor"], 1)
            name = f"CloudKitty metric {metric}" + (f" ({alias})" if alias else "")
            extra = entry["extra_args"]
            meters = (_gnocchi if extra["resource_type"] else _prometheus)(metric, extra)
            if not meters:
                warnings.append(f"{name} is left out, as it is not one of Ceilometer's")
                continue
            selector, rule = Selector(meters), decode_hourly_rule(entry)
            if not extra["resource_type"] and _EXPORTED.findall(metric) != [metric]:
                rule = "recording rule"
            if isinstance(rule, HourlyRule):
                charges.append(Charge(selector, str(rule), unit, metadata=rated_metadata(entry)))
                profiles.append(Profile(name, selector, {CHARGED: True}))
                if rule.granularity != HOUR:
                    warnings.append(
                        f"{name} is rated on only the first {rule.granularity} s bucket of each "
                        "hour, because of its force_granularity"
                    )
            else:
                charges.append(Charge(selector, UNSUPPORTED, unit))
                profiles.append(Profile(name, selector, {CHARGED: True, "raw_evidence": True}))
                warnings.append(
                    f"{name} gets no quantity and keeps every sample, as no calculation does its "
                    f"{rule}"
                )
    if not profiles:
        document["metrics"].fail(
            "none of these metrics is one of Ceilometer's",
            "Give each its resource_type, or take cloudkitty out of [profiles] sources",
        )
    return Answer(tuple(profiles), charges=tuple(charges), warnings=capped(warnings))


def _gnocchi(metric: str, extra: Field) -> tuple[str, ...]:
    """The meters that a metric of the Gnocchi collector reads."""
    query = extra["custom_query"].text("").replace("METRIC_NAME", metric)
    named = [name for each in _METRIC_CLAUSE.findall(query) for name in _FIRST_WORD.findall(each)]
    return tuple(dict.fromkeys([metric, *named]))


def _prometheus(metric: str, extra: Field) -> tuple[str, ...]:
    """The meters that a metric of the Prometheus collector reads."""
    additions = ("query_prefix", "query_suffix", "query_function", "range_function")
    names = _EXPORTED.findall(" ".join([metric, *(extra[key].text("") for key in additions)]))
    if not names and "." in metric:
        remedy = "Add it under extra_args, as CloudKitty's Gnocchi collector requires"
        extra["resource_type"].fail("'resource_type' is missing", remedy)
    return tuple(dict.fromkeys(map(meter_glob, names)))
