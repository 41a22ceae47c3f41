"""A series' recent points with a mark on each that was read, by the reason."""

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

_COLOURS = (GREY, ORANGE, GREEN, PURPLE, RED)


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
