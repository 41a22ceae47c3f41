"""Plans for an agent, as an admin could write them by hand."""

from ceilometer_tiered.core import STOCK_KINDS

DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def plan_of(series, tick=60, floor=3600, window=("00:00", "24:00"), tolerance=1e12, **more):
    """Of (resource, meter, tier) rows. The tier `busy` is read at every tick of its window."""
    windows = [{"days": DAYS, "start": window[0], "end": window[1], "interval": tick}]
    return {
        "format": 1,
        "tick": tick,
        "tiers": [
            {"name": "quiet", "floor": floor},
            {"name": "busy", "floor": floor, "windows": windows},
        ],
        "series": [
            {"resource_id": resource, "meter": meter, "tier": tier, "tolerance": tolerance}
            | {"type": str(STOCK_KINDS.get(meter, "gauge"))}
            | (keys[0] if keys else {})
            for resource, meter, tier, *keys in series
        ],
        **more,
    }
