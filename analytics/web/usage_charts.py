"""Totals of one measure, drawn by period and by project."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from markupsafe import Markup

from analytics.charts import GREY, Axis, Bar, ChartLine, Dot, LineChart, bar_chart, linear_axis
from analytics.service import Json
from analytics.usage import BillingCalendar, Period, UsageQuery
from analytics.web.formats import amount
from ceilometer_tiered.core.times import parse_time

_Key = TypeVar("_Key")

_TICKS = {Period.MONTH: "%b %Y", Period.DAY: "%d %b", Period.HOUR: "%d %b %Hh"}
_MOST_TICKS = 4
_MOST_DOTS = 62
_PROJECTS_SHOWN = 5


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
