"""Small plans, written by hand."""

from zoneinfo import ZoneInfo

from ceilometer_tiered.core import STOCK_KINDS, Kind, SeriesKey
from ceilometer_tiered.core.plan import Assignment, Plan, StorageMode, StorageRule
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.schedule import Schedule, Window

EVERY_DAY = tuple(range(7))


def assign(tier="quiet", kind=Kind.GAUGE, tolerance=10, keep_alive=None, daily_profile="", **rest):
    """A keep-alive means storage on change, with the tolerance as its deadband."""
    storage = (
        StorageRule(StorageMode.ON_CHANGE, tolerance, keep_alive) if keep_alive else StorageRule()
    )
    sampling = Sampling.TIERED if tier else Sampling.CONSERVATIVE
    return Assignment(kind, sampling, tier, tolerance, storage, daily_profile.encode(), **rest)


def assign_stock(resource_id, *meters, **options):
    return {
        SeriesKey(resource_id, meter): assign(kind=STOCK_KINDS.get(meter, Kind.GAUGE), **options)
        for meter in meters
    }


def make_plan(series, tick=300, floor=3600, zone="UTC", **rest):
    tiers = {
        "quiet": Schedule(floor),
        "nightly": Schedule(floor, (Window(EVERY_DAY, 60, 180, tick),)),
        "busy": Schedule(floor, (Window(EVERY_DAY, 0, 24 * 60, tick),)),
    }
    return Plan(tick, ZoneInfo(zone), tiers, series, **rest)
