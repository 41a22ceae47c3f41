"""Estimates from recorded history, for the time that the ledger has no samples of."""

from collections.abc import Mapping

from analytics.compute.progress import progress
from analytics.history.series import History
from analytics.usage.amounts import SECOND
from analytics.usage.ledger import inbox
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.database import Ledger
from analytics.usage.ledger.history import is_charged, readings_of, samples_of
from ceilometer_tiered.core import TieredError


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
