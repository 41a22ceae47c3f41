"""Small histories whose right answers are plain. Levels are per cent, so a tolerance is about 9."""

from dataclasses import replace
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from analytics.history.series import SeriesHistory
from analytics.learning.learn import learn
from analytics.learning.presets import load_preset
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, parse_time
from ceilometer_tiered.files import load_rule_set

MONDAY = parse_time("2024-01-01T00:00:00Z")
STEP = 300

_preset = cache(load_preset)


def settings_with(**changes):
    return replace(_preset(), **changes)


def plan_for(history, rule_set=None, **changes):
    return learn(history, settings_with(**changes), rule_set or load_rule_set())


def key(name, meter="load"):
    return SeriesKey(name, meter)


def ticks(weeks=2, start=MONDAY, step=STEP):
    return np.arange(start, start + int(weeks * WEEK), step)


def series(name, times, values, kind=Kind.GAUGE, meter="load"):
    return SeriesHistory(Facts(key(name, meter)), kind, times, np.asarray(values, float))


def working(name, times, busy, meter="load"):
    """At 5 when idle. When busy, swinging between 50 and 90 at every tick."""
    swings = 50 + 40 * (np.arange(len(times)) % 2)
    return series(name, times, np.where(busy, swings, 5), meter=meter)


def idle(count, times, meter="load"):
    return [working(f"idle-{number}", times, False, meter) for number in range(count)]


def job(name, times, start=1, hours=2, days=range(7), zone="UTC", meter="load"):
    """Its last change, the fall to idle, is at the last tick of its hours."""
    offsets = [datetime.fromtimestamp(t, ZoneInfo(zone)).utcoffset() for t in times.tolist()]
    since = times + np.array([int(each.total_seconds()) for each in offsets]) - MONDAY
    since -= start * HOUR
    busy = (since % DAY < hours * HOUR - (times[1] - times[0])) & np.isin(since // DAY % 7, days)
    return working(name, times, busy, meter)


def as_counter(gauge):
    """The counter whose rate is the gauge."""
    return replace(gauge, kind=Kind.CUMULATIVE, values=np.cumsum(gauge.values * gauge.step))


def only(whole, kept):
    return replace(whole, times=whole.times[kept], values=whole.values[kept])
