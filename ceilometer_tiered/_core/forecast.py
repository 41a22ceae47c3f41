"""When a series will be polled, asked of a real sampler."""

from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.sampler import Cause
from ceilometer_tiered._core.series import Facts, Kind, SeriesKey


def next_poll(plan: Plan, key: SeriesKey, after: float, tick_seconds: int) -> tuple[int, Cause]:
    return next_poll_under(Directive(plan), Facts(key), after, tick_seconds, plan.tick)


def next_poll_under(
    directive: Directive, facts: Facts, after: float, tick_seconds: int, default_interval: int
) -> tuple[int, Cause]:
    """The first poll after a time, if nothing surprises. A burst can only bring it forward."""
    assignment = directive.plan.series.get(facts.key) if directive.plan else None
    roster = Roster(tick_seconds)
    roster.obey(directive)
    sampler = roster.enrol(facts, assignment.kind if assignment else Kind.GAUGE, default_interval)
    number = int(after // tick_seconds)
    sampler.observe(roster.begin(number), 0, after, Cause.FULL)
    while True:
        number += 1
        if cause := sampler.due(roster.begin(number)):
            return number * tick_seconds, cause
