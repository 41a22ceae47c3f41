"""A week as a heat map: a row for each day from Monday, and a column for each slot."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from analytics.charts.svg import BLUE, ORANGE, across, chart, label, stretched, tag
from ceilometer_tiered.core.schedule import DAY_NAMES, Schedule

_SHADES = 8
_ROW = 17
_GUTTER = 0.11


def fast_minutes(schedule: Schedule) -> list[bool]:
    """Whether each minute of the week is in a window. It serves as `heat` or as `underlined`."""
    return [bool(interval) for interval in schedule.intervals()]


def week_heat_map(
    heat: Sequence[float], title: str, underlined: Sequence[bool] = (), has_ground: bool = False
) -> Markup:
    """A week's heat map.

    Each sequence covers the week in equal slots. Heat is from 0 to 1, and NaN is left blank.
    A ground beneath the cells is for a style sheet to fill, where the faintest blue would not show.
    """
    shades = [None if math.isnan(h) else round(min(max(h, 0), 1) * _SHADES) for h in heat]
    known = [0 if has_ground and shade is not None else None for shade in shades]
    cells = [tag("path", d=d, fill="none", class_="ground") for _, d in _paths(known, 0, _ROW - 5)]
    cells += [
        tag("path", d=path, fill=BLUE, fill_opacity=0.07 + 0.93 * shade / _SHADES)
        for shade, path in _paths(shades, 0, _ROW - 5)
    ]
    marks = [1 if marked else None for marked in underlined]
    cells += [tag("path", d=path, fill=ORANGE) for _, path in _paths(marks, _ROW - 5, 3)]
    height, width = 7 * _ROW, 1 - _GUTTER
    parts = [stretched(cells, (24, height), x=across(_GUTTER), width=across(width), height=height)]
    for row, day in enumerate(DAY_NAMES):
        parts.append(label(day.title(), 0, row * _ROW + 10, font_size=11))
    for hour in range(0, 25, 6):
        anchor = {0: "start", 24: "end"}.get(hour, "middle")
        x = across(_GUTTER + width * hour / 24)
        parts.append(label(f"{hour:02}:00", x, height + 12, anchor, font_size=11))
    return chart(parts, height + 16, title)


def _paths(shades: Sequence[int | None], top: int, height: int) -> Iterator[tuple[int, str]]:
    """One path for each shade, in hours across, with neighbours joined to keep the page small."""
    a_day = len(shades) // 7
    boxes = defaultdict(list)
    for day in range(7):
        start = 0.0
        for shade, run in groupby(shades[day * a_day : (day + 1) * a_day]):
            hours = len(list(run)) * 24 / a_day
            if shade is not None:
                y = day * _ROW + top
                boxes[shade].append(f"M{start:.4g} {y}h{hours:.4g}v{height}h{-hours:.4g}z")
            start += hours
    return ((shade, "".join(each)) for shade, each in sorted(boxes.items()))
