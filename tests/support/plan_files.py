"""A small plan for the commands that read one."""

from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.plan import Assignment, Plan, Tier
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.schedule import Window
from ceilometer_tiered.files import save_plan


def write_plan(folder, tier="nightly", expires=None):
    """Returns the arguments that name it."""
    series = {
        SeriesKey("backup", "cpu"): Assignment(
            Kind.CUMULATIVE, Sampling.TIERED, tier, 9, Storage.AGGREGATED, reason="busy at night"
        ),
        SeriesKey("new", "cpu"): Assignment(
            Kind.GAUGE, Sampling.TIERED, None, 9, reason="too short: 1 d of history"
        ),
    }
    for number in range(25):
        series[SeriesKey(f"idle-{number}", "cpu")] = Assignment(
            Kind.GAUGE, Sampling.TIERED, "quiet", 9
        )
    tiers = {
        "quiet": Tier(3600),
        tier: Tier(3600, (Window(tuple(range(7)), 60, 180, 300),)),
    }
    plan = Plan(300, ZoneInfo("Europe/Amsterdam"), tiers, series, expires=expires)
    save_plan(plan, folder / "plan.json")
    return "--plan", folder / "plan.json"
