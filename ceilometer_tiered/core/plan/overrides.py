"""Overrides, which outrank the plan, travel apart from it and apply at once."""

import glob
from dataclasses import dataclass, replace

from ceilometer_tiered.core import Field, SeriesKey, StrEnum
from ceilometer_tiered.core.plan.model import Plan
from ceilometer_tiered.core.policy import RuleSet, Selector, decode_selector, encode_selector
from ceilometer_tiered.core.times import WEEK


class OverrideKind(StrEnum):
    """Why there is an override. All but a pin keep a series exact, at its default interval."""

    ALARM = "alarm"
    CHARGE = "charge"
    PROFILE = "profile"
    # Only in what earlier releases stored.
    DRIFT = "drift"
    # Also polled at every tick, where that is faster.
    INCIDENT = "incident"
    PIN = "pin"


@dataclass(frozen=True)
class Override:
    """An instruction that protects some series. A pin has a tier or an interval in seconds."""

    ground: OverrideKind
    selector: Selector
    reason: str = ""
    until: int | None = None
    tier: str | None = None
    interval: int | None = None

    def has_lapsed(self, now: float) -> bool:
        return self.until is not None and now >= self.until


def selector_for(key: SeriesKey) -> Selector:
    return Selector(meter=(glob.escape(key.meter),), resource=(glob.escape(key.resource_id),))


def encode_override(override: Override) -> dict[str, object]:
    return {
        "ground": str(override.ground),
        "match": encode_selector(override.selector),
        "reason": override.reason,
        "until": override.until,
        "tier": override.tier,
        "interval": override.interval,
    }


def decode_override(entry: Field) -> Override:
    # A kind from a newer service is still an override, and so it protects.
    named = entry["ground"].text()
    ground = OverrideKind(named) if named in list(OverrideKind) else OverrideKind.PROFILE
    override = Override(
        ground,
        decode_selector(entry["match"]),
        entry["reason"].text() if entry["reason"].value else "",
        entry["until"].integer(0) if entry["until"] else None,
        entry["tier"].text() if entry["tier"] else None,
        entry["interval"].integer(1, WEEK) if entry["interval"] else None,
    )
    if ground is OverrideKind.PIN and (override.tier is None) == (override.interval is None):
        entry.fail("a pin needs a tier or an interval", "Give one of the two")
    return override


@dataclass(frozen=True, eq=False)
class EffectivePlan:
    """All that an agent has been told: a plan, and the overrides that outrank it."""

    plan: Plan | None = None
    overrides: tuple[Override, ...] = ()
    # The profiles as they are now, for series that the plan has not judged by them.
    unplanned: RuleSet | None = None
    # Whether skipped polls and aggregated storage are only to be reported on.
    shadow: bool = False

    def at(self, now: float) -> "EffectivePlan":
        """Without the overrides that have lapsed. It is this same object if none has."""
        live = tuple(override for override in self.overrides if not override.has_lapsed(now))
        return self if len(live) == len(self.overrides) else replace(self, overrides=live)


AS_STOCK = EffectivePlan()
