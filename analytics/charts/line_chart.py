"""Lines on two axes, with marked points, and with rows of events or letters beneath."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from analytics.charts.axes import Axis
from analytics.charts.svg import BLUE, across, chart, label, stretched, tag

Point = tuple[float, float]

# No screen shows more, so what falls in one column is drawn once.
_COLUMNS = 1000
_TOP = 20
_STRIP = 14
_SHADES = 4
_GUTTER = 0.07


@dataclass(frozen=True)
class ChartLine:
    """Points from left to right. It breaks where y is NaN."""

    points: Sequence[Point]
    colour: str = BLUE
    width: float = 1.5
    dashes: str | None = None


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    colour: str = BLUE
    radius: float = 3.5
    text: str = ""


@dataclass(frozen=True)
class Strip:
    """A row of marks, at these places on the x axis."""

    places: Sequence[float]
    colour: str


@dataclass(frozen=True)
class LineChart:
    """A line chart.

    `divider` is a named place on the x axis, and `letters` are spread evenly along it.
    """

    title: str
    x: Axis
    y: Axis
    lines: Sequence[ChartLine]
    dots: Sequence[Dot] = ()
    strips: Sequence[Strip] = ()
    divider: tuple[float, str] | None = None
    letters: str = ""
    height: int = 180

    def draw(self) -> Markup:
        floor = _TOP + self.height
        below = floor + _STRIP * (len(self.strips) + bool(self.letters)) + 20
        paths = [self._path(line) for line in self.lines]
        paths += [self._strip(strip, row) for row, strip in enumerate(self.strips)]
        parts = [
            *self._grid(below),
            stretched(paths, (_COLUMNS, self.height), y=_TOP, width="100%", height=self.height),
            *self._dots(),
            *self._divider(floor),
            *self._letters(below - 18),
        ]
        place = {"x": across(_GUTTER), "width": across(0.98 - _GUTTER)}
        return chart([tag("svg", *parts, overflow="visible", **place)], below + 6, self.title)

    def _down(self, value: float) -> float:
        return round(self.height * (1 - self.y.share(value)), 1)

    def _column(self, value: float) -> int:
        return round(_COLUMNS * self.x.share(value))

    def _grid(self, below: int) -> Iterator[Markup]:
        for value, text in self.y.ticks:
            y = _TOP + self._down(value)
            yield tag("line", x2="100%", y1=y, y2=y, stroke="currentColor", stroke_opacity=0.12)
            yield label(text, -6, y + 4, "end")
        for value, text in self.x.ticks:
            yield label(text, across(self.x.share(value)), below, "middle")

    def _path(self, line: ChartLine) -> Markup:
        moves = []
        for is_gap, run in groupby(line.points, lambda point: math.isnan(point[1])):
            if not is_gap:
                points = _outline((self._column(x), self._down(y)) for x, y in run)
                # A lone point needs a stroke of no length to be seen.
                moves.append("M" + " ".join(f"{x:g} {y:g}" for x, y in points) + "h0")
        return _stroke(
            "".join(dict.fromkeys(moves)),
            line.colour,
            line.width,
            stroke_dasharray=line.dashes,
            stroke_linejoin="round",
            stroke_linecap="round",
        )

    def _strip(self, strip: Strip, row: int) -> Markup:
        """A row of marks. Where marks crowd, the stronger ones stand for more."""
        top = self.height + 6 + row * _STRIP
        columns = sorted(self._column(place) for place in strip.places)
        crowds = [list(crowd) for _, crowd in groupby(columns, lambda column: column // 2)]
        most, marks = max(map(len, crowds), default=1), defaultdict(list)
        for crowd in crowds:
            marks[math.ceil(_SHADES * len(crowd) / most)].append(f"M{crowd[0]} {top}v{_STRIP - 4}")
        return Markup().join(
            _stroke("".join(path), strip.colour, 2, stroke_opacity=shade / _SHADES)
            for shade, path in marks.items()
        )

    def _dots(self) -> Iterator[Markup]:
        for dot in self.dots:
            share, y = self.x.share(dot.x), _TOP + self._down(dot.y)
            yield tag("circle", cx=across(share), cy=y, r=dot.radius, fill=dot.colour)
            if dot.text:
                anchor = "end" if share > 0.7 else "start"
                yield label(
                    dot.text, across(share), y - 12, anchor, fill_opacity=1, font_weight=600
                )

    def _divider(self, floor: int) -> Iterator[Markup]:
        if self.divider:
            share = self.x.share(self.divider[0])
            x, anchor = across(share), "end" if share > 0.7 else "start"
            dashed = {"stroke": "currentColor", "stroke_opacity": 0.6, "stroke_dasharray": "3 3"}
            yield tag("line", x1=x, x2=x, y1=_TOP - 4, y2=floor, **dashed)
            yield label(self.divider[1], x, _TOP - 8, anchor)

    def _letters(self, y: int) -> Iterator[Markup]:
        if count := len(self.letters):
            places = " ".join(across((index + 0.5) / count) for index in range(count))
            yield label(self.letters, places, y, "middle", font_family="monospace")


def _stroke(path: str, colour: str, width: float, **style: object) -> Markup:
    fixed = {"fill": "none", "vector_effect": "non-scaling-stroke"}
    return tag("path", d=path, stroke=colour, stroke_width=width, **fixed, **style)


def _outline(points: Iterable[Point]) -> Iterator[Point]:
    """The highest and lowest point of each column in their order, so that no spike is lost."""
    for column, run in groupby(points, lambda point: point[0]):
        heights = [y for _, y in run]
        for y in sorted({min(heights), max(heights)}, key=heights.index):
            yield column, y
