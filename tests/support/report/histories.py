"""A small fleet with something for every part of a report."""

from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from tests.support.workloads import MONDAY, idle, job, only, ticks, working

SPLIT = MONDAY + WEEK
# One tick of work, which no poll finds unless by luck.
SPIKES = [SPLIT + day * DAY + 10 * HOUR + 1500 * day for day in (1, 3, 4, 6)]


def small_fleet(spiky="spiky", late="late", meter="load"):
    times = ticks(weeks=2)
    lone = working(spiky, times, [time in SPIKES for time in times.tolist()], meter)
    newcomer = only(working(late, times, False, meter), times >= SPLIT + 5 * DAY)
    return [job("backup", times, meter=meter), lone, newcomer, *idle(5, times, meter)]
