"""A series' recent readings, and why each was taken, as its agent recorded that."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import pairwise

from analytics.service.gnocchi import Gnocchi
from analytics.service.results import Json
from analytics.service.service import Service
from ceilometer_tiered.core import Kind, SeriesKey, owner_of
from ceilometer_tiered.core.decisions import Cause
from ceilometer_tiered.core.times import DAY, format_time

_POINTS_SHOWN = 288


def recent_samples(service: Service, key: SeriesKey, kind: Kind) -> Json:
    """A point with no `why` was not read: Gnocchi filled it in, or the agent repeated the last."""
    now, agents = service.context.now(), service.agents.following(owner_of(key.resource_id))
    running = agents[0].running if agents else None
    tick = running.tick if running and running.counts.fast_readings else None
    start = now - min(DAY, _POINTS_SHOWN * (tick or DAY))
    step, values = Gnocchi(service.context).points(key, start, now + 1, tick)
    ticks: dict[float, str | None] = {}
    for records in service.agents.records.by_agent(start, (each.name for each in agents)):
        for record in records:
            if record.letters(key):
                ticks |= dict.fromkeys(record.times) | record.causes_of(key)
    interval = running.intervals.get(key.meter, step) if running else step
    times, points = sorted(ticks), []
    for time, level in list(_levels(values, kind, step).items())[-_POINTS_SHOWN:]:
        recorded = times[bisect_left(times, time) : bisect_left(times, time + step)]
        why = next(filter(None, map(ticks.get, recorded)), None)
        # An agent records nothing while it polls just as stock does.
        if not recorded and step >= interval:
            why = str(Cause.DEFAULT)
        points.append({"time": time, "at": format_time(time), "level": level, "why": why})
    return {"step": step, "is_rate": kind is not Kind.GAUGE, "points": points}


def _levels(values: Mapping[int, float], kind: Kind, step: int) -> dict[int, float]:
    """A gauge's values, or a rate."""
    times = sorted(values)
    if kind is Kind.CUMULATIVE:
        pairs = pairwise(times)
        return {b: (values[b] - values[a]) / (b - a) for a, b in pairs if values[b] >= values[a]}
    return {time: values[time] / (step if kind is Kind.DELTA else 1) for time in times}
