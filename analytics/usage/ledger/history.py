"""Recorded history as readings."""

import logging
from fractions import Fraction
from functools import cache

from analytics.history.series import SeriesHistory
from analytics.usage.amounts import LARGEST, SECOND
from analytics.usage.ledger.charging import Charging, Verdict
from analytics.usage.ledger.metadata import flavor_in, label, picked
from analytics.usage.rules.periods import true_kind
from analytics.usage.rules.readings import Pairs, Reading, ReadingLabels
from analytics.usage.rules.units import true_unit
from ceilometer_tiered.core import Kind, TieredError

LOG = logging.getLogger(__name__)


def is_charged(series: SeriesHistory, charging: Charging) -> bool:
    return bool(_verdict(series, charging, None).terms.methods)


def _verdict(series: SeriesHistory, charging: Charging, unit: str | None) -> Verdict:
    project_id = label(series.facts.project_id)
    return charging.verdict(series.key, project_id, _matched(series, charging), series.kind, unit or "")


def _matched(series: SeriesHistory, charging: Charging) -> Pairs:
    resource_type = charging.types.of_meter(series.key.meter)[0]
    return picked(series.facts.metadata, charging.keys_of(resource_type), resource_type)


def readings_of(
    series: SeriesHistory, charging: Charging, unit: str | None, are_means: bool
) -> list[Reading]:
    """A series' readings if it is charged. Means of buckets give estimates."""
    facts, meter, metadata = series.facts, series.key.meter, dict(series.facts.metadata)
    verdict = _verdict(series, charging, unit)
    methods, interval, _, by_state = verdict.terms
    if not methods:
        return []
    if unit is None and verdict.converts:
        raise TieredError(f"the unit of {meter} is unknown", f"Give it, as in --unit {meter}=B")
    step, kind = series.step or interval, verdict.kind
    resource_type = charging.types.of_meter(meter)[0]
    labels = ReadingLabels(
        methods,
        step,
        kind,
        label(facts.project_id),
        label(metadata.get("user_id")),
        flavor_in(metadata),
        bare=True,
        estimated=are_means,
        evidence=verdict.evidence,
        unit=true_unit(meter, unit or ""),
        metadata=picked(metadata, verdict.grouped, resource_type),
        matched=_matched(series, charging),
        meaning=verdict.meaning,
        on_hypervisor=resource_type.on_hypervisor,
        by_state=by_state,
        state=resource_type.state_in(metadata),
    )
    values = (series.values if series.exact is None else series.exact).tolist()
    is_summed = series.kind == Kind.DELTA or all(each.calculation == "sum" for each in methods)
    if are_means and is_summed and step > interval and not meter.endswith(".exists"):
        _warn_once(
            "each mean of %s over %d s counts as one sample every %d s", meter, step, interval
        )
        values = [float(Fraction(str(value)) * step / interval) for value in values]
    if kind == Kind.DELTA and min(values, default=0) < 0:
        _warn_once("%s has negative deltas, which are left out", meter)
    return [
        Reading(time * SECOND, int(value) if value % 1 == 0 else value, labels)
        for time, value in zip(series.times.tolist(), values, strict=True)
        if abs(value) < LARGEST and (value >= 0 or kind != Kind.DELTA)
    ]


_warn_once = cache(LOG.warning)
