"""Estimates from recorded history, for the time that the ledger has no samples of."""

from collections.abc import Mapping

from analytics.compute.progress import progress
from analytics.history.series import History, SeriesHistory
from analytics.usage._aggregate.readings import ReadingLabels
from analytics.usage._exact import LARGEST
from analytics.usage.ledger._compute import readings_of
from analytics.usage.ledger._ingest.charging import Charging
from analytics.usage.ledger._ingest.samples import flavor_in, label
from analytics.usage.ledger._ledger import Ledger
from analytics.usage.ledger._storage import inbox as _inbox
from ceilometer_tiered.core import TieredError


def backfill(
    ledger: Ledger, charging: Charging, history: History, units: Mapping[str, str]
) -> list[int]:
    """How many points of each charged series went to the inbox. A sealed month takes none."""
    label_sets = [(series, _labels_of(series, charging, units)) for series in history]
    charged = [(series, labels) for series, labels in label_sets if labels]
    if not charged:
        raise TieredError("no series in this history is charged", "See 'tierctl profile list'")
    counts = []
    for series, labels in progress(charged, "backfilling", "series"):
        with ledger.changing() as (connection, state):
            readings = readings_of(series.between(state.sealed_until, ledger.now()), labels)
            if readings := [reading for reading in readings if abs(reading.value) < LARGEST]:
                _inbox.append(connection, {series.key: readings})
                counts.append(len(readings))
    return counts


def _labels_of(
    series: SeriesHistory, charging: Charging, units: Mapping[str, str]
) -> ReadingLabels | None:
    facts, meter = series.facts, series.key.meter
    if not (terms := charging.terms(facts, series.kind, units.get(meter, ""))):
        return None
    if meter not in units:
        raise TieredError(f"the unit of {meter} is unknown", f"Give it, as in --unit {meter}=B")
    return ReadingLabels(
        terms.methods,
        series.step or terms.interval,
        series.kind,
        label(facts.project_id),
        label(facts.metadata.get("user_id")),
        flavor_in(dict(facts.metadata)),
        bare=True,
        estimated=True,
        evidence=terms.evidence,
    )
