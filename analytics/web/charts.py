"""The console's charts: a series' recent points, a tier's week, and totals of usage."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import cycle
from typing import TypeVar

from markupsafe import Markup

from analytics.report.charts import (
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    Axis,
    Bar,
    ChartLine,
    Dot,
    LineChart,
    bar_chart,
    linear_axis,
    time_axis,
    week_heat_map,
)
from analytics.service.results import Json
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.query import UsageQuery
from analytics.web.formats import amount
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.schedule import Schedule, format_clock, format_days
from ceilometer_tiered.core.times import format_duration, parse_time

_COLOURS = (GREY, ORANGE, GREEN, PURPLE, RED)

_Key = TypeVar("_Key")

_TICKS = {Period.MONTH: "%b %Y", Period.DAY: "%d %b", Period.HOUR: "%d %b %Hh"}
_MOST_TICKS = 4
_MOST_DOTS = 62
_PROJECTS_SHOWN = 5


@dataclass(frozen=True)
class SampleChart:
    """`reasons` has each reason's colour and its number of readings, the commonest first."""

    picture: Markup
    reasons: list[tuple[str, str, int]]


def chart_samples(points: list[Json], step: int) -> SampleChart:
    counts = Counter(each["why"] for each in points if each["why"])
    colours = dict(zip((why for why, _ in counts.most_common()), cycle(_COLOURS)))
    levels = [each["level"] for each in points]
    chart = LineChart(
        f"Its last {len(points)} points, of which {counts.total()} were read",
        time_axis(points[0]["time"], points[-1]["time"], UTC),
        linear_axis(min(levels), max(levels)),
        [ChartLine(_line(points, step))],
        [Dot(p["time"], p["level"], colours[p["why"]], 2.5) for p in points if p["why"]],
    )
    return SampleChart(chart.draw(), [(why, colours[why], n) for why, n in counts.most_common()])


def _line(points: list[Json], step: int) -> list[tuple[float, float]]:
    """It breaks at each gap."""
    line: list[tuple[float, float]] = []
    for each in points:
        if line and each["time"] - line[-1][0] > step:
            line.append((each["time"], math.nan))
        line.append((each["time"], each["level"]))
    return line


@dataclass(frozen=True)
class Week:
    heat_map: Markup
    windows: tuple[str, ...]
    fast_hours: float
    floor: int
    zone: str


def week_of(plan: Plan, tier: str) -> Week:
    return _draw(tier, plan.tiers[tier], plan.tick, plan.zone.key)


@lru_cache(maxsize=256)
def _draw(name: str, schedule: Schedule, tick: int, zone: str) -> Week:
    intervals = schedule.intervals()
    heat = {each: _heat(each, tick, schedule.floor) for each in set(intervals)}
    hours = sum(map(bool, intervals)) / 60
    title = f"The week of the tier {name}: polled faster for {hours:.3g} of its 168 hours"
    windows = tuple(
        f"{format_days(window.days)} {format_clock(window.start)}\N{EN DASH}"
        f"{format_clock(window.end)}, every {format_duration(window.interval)}"
        for window in schedule.windows
    )
    picture = week_heat_map([heat[each] for each in intervals], title, has_ground=True)
    return Week(picture, windows, hours, schedule.floor, zone)


def _heat(interval: int, tick: int, floor: int) -> float:
    """From 0 at the floor to 1 at every tick. Each halving of the interval adds as much."""
    if not 0 < interval < floor:
        return 0
    return 1 if interval <= tick else math.log(floor / interval) / math.log(floor / tick)


def chart_by_period(
    totals: list[Json], question: UsageQuery, calendar: BillingCalendar
) -> tuple[Markup, str]:
    """The chart, and any number that its axis counts in. A period without usage is a gap."""
    period = question.period or Period.MONTH
    starts = calendar.starts(period, question.begin, question.end)
    known = _sums((calendar.start(period, parse_time(t["begin"])), t["quantity"]) for t in totals)
    highest = max(map(abs, known.values()), default=0)
    power = 0 if 0.1 <= (highest or 1) < 10_000 else 3 * math.floor(math.log10(highest) / 3)
    known = {start: quantity / 10**power for start, quantity in known.items()}
    points = [(float(place), known.get(start, math.nan)) for place, start in enumerate(starts)]
    ticks = tuple(
        (place, datetime.fromtimestamp(starts[place], calendar.zone).strftime(_TICKS[period]))
        for place in range(0, len(starts), math.ceil(len(starts) / _MOST_TICKS))
    )
    chart = LineChart(
        f"Usage by the {period}. The table below has the figures",
        Axis(-0.5, len(starts) - 0.5, ticks),
        linear_axis(min([0, *known.values()]), max([0, *known.values()]), "{:,g}".format),
        [ChartLine(points, width=2)],
        [Dot(x, y) for x, y in points if not math.isnan(y) and len(points) <= _MOST_DOTS],
        height=200,
    )
    return chart.draw(), f"{Decimal(10) ** power:,f}" if power else ""


def chart_by_project(totals: list[Json]) -> Markup:
    sums = _sums((total["project_id"], total["quantity"]) for total in totals)
    ranked = sorted(sums.items(), key=lambda each: -each[1])
    names = {total["project_id"]: total["project_name"] or total["project_id"] for total in totals}
    bars = [Bar(_short(names[key]), size, amount(size)) for key, size in ranked[:_PROJECTS_SHOWN]]
    if rest := [size for _, size in ranked[_PROJECTS_SHOWN:]]:
        bars.append(Bar(f"the other {len(rest):,}", sum(rest), amount(sum(rest)), GREY))
    return bar_chart(bars, "The projects that used most")


def _sums(quantities: Iterable[tuple[_Key, float | None]]) -> dict[_Key, float]:
    sums: dict[_Key, float] = defaultdict(float)
    for key, quantity in quantities:
        if quantity is not None:
            sums[key] += quantity
    return sums


def _short(project: str) -> str:
    """Text in a chart cannot wrap."""
    return (
        f"{project[:20]}\N{HORIZONTAL ELLIPSIS}" if len(project) > 21 else project or "no project"
    )
