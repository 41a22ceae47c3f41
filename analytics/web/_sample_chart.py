"""A series' recent points against its tolerance, with a mark on each sample that was sent."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import UTC
from itertools import cycle

from markupsafe import Markup

from analytics.charts import (
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    ChartLine,
    Dot,
    LineChart,
    linear_axis,
    time_axis,
)
from analytics.service import Json

_COLOURS = (ORANGE, GREEN, PURPLE, RED, GREY)


@dataclass(frozen=True)
class SampleChart:
    """`reasons` has each reason's colour and its number of samples, the commonest first."""

    picture: Markup
    reasons: list[tuple[str, str, int]]


def chart_samples(points: list[Json], step: int) -> SampleChart:
    counts = Counter(each["why"] for each in points if each["why"])
    colours = dict(zip((why for why, _ in counts.most_common()), cycle(_COLOURS)))
    levels, above, below = (_line(points, step, side) for side in (0, 1, -1))
    lowest = min(each["level"] for each in points)
    highest = max(level for _, level in levels + above if math.isfinite(level))
    chart = LineChart(
        f"Its last {len(points)} points, of which {counts.total()} were sent",
        time_axis(points[0]["time"], points[-1]["time"], UTC),
        linear_axis(lowest, highest),
        [ChartLine(above, GREY, 1, "3 3"), ChartLine(below, GREY, 1, "3 3"), ChartLine(levels)],
        [Dot(p["time"], p["level"], colours[p["why"]], 2.5) for p in points if p["why"]],
    )
    return SampleChart(chart.draw(), [(why, colours[why], n) for why, n in counts.most_common()])


def _line(points: list[Json], step: int, side: int) -> list[tuple[float, float]]:
    """The levels for side 0, and otherwise an edge of the tolerance. It breaks at each gap."""
    line: list[tuple[float, float]] = []
    for each in points:
        time, tolerance = each["time"], each["tolerance"]
        if line and time - line[-1][0] > step:
            line.append((time, math.nan))
        elif line and side:
            line.append((time, line[-1][1]))
        edge = math.nan if tolerance is None else each["held"] + side * tolerance
        line.append((time, edge if side else each["level"]))
    return line
