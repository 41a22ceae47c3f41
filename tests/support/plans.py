"""Small plans, written by hand."""

from zoneinfo import ZoneInfo

from ceilometer_tiered.core import STOCK_KINDS, Kind, SeriesKey
from ceilometer_tiered.core.plan import Assignment, Plan, Tier
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.schedule import Window

EVERY_DAY = tuple(range(7))


def assign(tier="quiet", kind=Kind.GAUGE, tolerance=10, aggregated=False, **rest):
    storage = Storage.AGGREGATED if aggregated else Storage.CONSERVATIVE
    sampling = Sampling.TIERED if tier else Sampling.CONSERVATIVE
    return Assignment(kind, sampling, tier, tolerance, storage, **rest)


def assign_stock(resource_id, *meters, **options):
    return {
        SeriesKey(resource_id, meter): assign(kind=STOCK_KINDS.get(meter, Kind.GAUGE), **options)
        for meter in meters
    }


def make_plan(series, tick=300, floor=3600, zone="UTC", **rest):
    tiers = {
        "quiet": Tier(floor),
        "nightly": Tier(floor, (Window(EVERY_DAY, 60, 180, tick),)),
        "busy": Tier(floor, (Window(EVERY_DAY, 0, 24 * 60, tick),)),
    }
    return Plan(tick, ZoneInfo(zone), tiers, series, **rest)
