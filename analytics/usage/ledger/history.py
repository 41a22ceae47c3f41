"""Recorded history as readings, and as estimates for the time that the ledger has no samples of."""

import logging
from collections.abc import Mapping
from fractions import Fraction
from functools import cache

from analytics.common.parallel import progress
from analytics.history.files.reader import Samples
from analytics.history.series import History, SeriesHistory
from analytics.usage.amounts import LARGEST, SECOND
from analytics.usage.ledger import inbox
from analytics.usage.ledger.charging import Charging, Verdict
from analytics.usage.ledger.database import Ledger
from analytics.usage.ledger.metadata import flavor_in, label, picked
from analytics.usage.rules.readings import Pairs, Reading, ReadingLabels
from analytics.usage.rules.units import true_unit
from ceilometer_tiered.core import Kind, TieredError

LOG = logging.getLogger(__name__)


_NANOSECONDS = 10**9


def samples_of(series: SeriesHistory) -> Samples:
    values = (series.values if series.exact is None else series.exact).tolist()
    return Samples(series.facts, series.kind, series.unit, series.times * _NANOSECONDS, values)


def is_charged(series: Samples, charging: Charging) -> bool:
    return bool(_verdict(series, charging, None).terms.methods)


def _verdict(series: Samples, charging: Charging, unit: str | None) -> Verdict:
    project_id = label(series.facts.project_id)
    return charging.verdict(
        series.facts.key, project_id, _matched(series, charging), series.kind, unit or ""
    )


def _matched(series: Samples, charging: Charging) -> Pairs:
    resource_type = charging.types.of_meter(series.facts.key.meter)[0]
    return picked(series.facts.metadata, charging.keys_of(resource_type), resource_type)


def readings_of(
    series: Samples, charging: Charging, unit: str | None, mean_of: int | None = None
) -> list[Reading]:
    """A series' readings if it is charged. Means of `mean_of` seconds give estimates."""
    facts, meter, metadata = series.facts, series.facts.key.meter, dict(series.facts.metadata)
    unit, are_means = unit or series.unit, mean_of is not None
    verdict = _verdict(series, charging, unit)
    methods, interval, _, by_state = verdict.terms
    if not methods:
        return []
    if unit is None and verdict.converts:
        raise TieredError(f"the unit of {meter} is unknown", f"Give it, as in --unit {meter}=B")
    step, kind = mean_of or interval, verdict.kind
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
    values = series.values
    is_summed = series.kind == Kind.DELTA or all(each.calculation == "sum" for each in methods)
    if are_means and is_summed and step > interval and not meter.endswith(".exists"):
        _warn_once(
            "each mean of %s over %d s counts as one sample every %d s", meter, step, interval
        )
        values = [float(Fraction(str(value)) * step / interval) for value in values]
    if kind == Kind.DELTA and min(values, default=0) < 0:
        _warn_once("%s has negative deltas, which are left out", meter)
    return [
        Reading(time * SECOND // _NANOSECONDS, int(value) if value % 1 == 0 else value, labels)
        for time, value in zip(series.nanoseconds.tolist(), values, strict=True)
        if abs(value) < LARGEST and (value >= 0 or kind != Kind.DELTA)
    ]


_warn_once = cache(LOG.warning)


def backfill(
    ledger: Ledger, charging: Charging, history: History, units: Mapping[str, str]
) -> list[int]:
    """How many points of each charged series went to the inbox. A sealed month takes none."""
    charged = {series.key for series in history if is_charged(samples_of(series), charging)}
    if not charged:
        raise TieredError("no series in this history is charged", "See 'tierctl profile list'")
    unitless = {series.key.meter for series in history if series.key in charged and not series.unit}
    if unknown := sorted(unitless - units.keys()):
        meter = unknown[0]
        raise TieredError(f"the unit of {meter} is unknown", f"Give it, as in --unit {meter}=B")
    counts = []
    for series in progress([s for s in history if s.key in charged], "backfilling", "series"):
        readings = readings_of(
            samples_of(series), charging, units.get(series.key.meter), series.step or 0
        )
        with ledger.changing() as (connection, state):
            first, end = state.sealed_until * SECOND, ledger.now() * SECOND
            if readings := [reading for reading in readings if first <= reading.time < end]:
                inbox.append(connection, {series.key: readings})
                counts.append(len(readings))
    return counts
