"""SVG charts for the report and the console. They need no style sheet, script or NumPy.

Places across a chart are percentages and places down it are pixels, so it fills any width and its
text keeps its size. Text and rules take the colour of the page's text.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import groupby

from markupsafe import Markup, escape

from ceilometer_tiered.core.schedule import DAY_NAMES, Schedule
from ceilometer_tiered.core.times import DAY, HOUR

# From the Okabe-Ito palette, which survives colour blindness, lightened for dark pages.
BLUE = "#2b83c6"
ORANGE = "#e08a00"
GREEN = "#009e73"
RED = "#d9480f"
PURPLE = "#c46ba0"
GREY = "#8a929c"

_PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_MOST_TIME_TICKS = 5

_BAR_HEIGHT = 42

_SHADES = 8
_DAY_HEIGHT = 17
_DAYS_GUTTER = 0.11

Point = tuple[float, float]

# No screen shows more, so what falls in one column is drawn once.
_COLUMNS = 1000
_TOP = 20
_STRIP = 14
_LETTER_SHADES = 4
_GUTTER = 0.07


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An element. Children and values are escaped, unless they are Markup."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_short(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{Markup().join(children)}</{name}>")


def _short(value: object) -> object:
    return f"{value:.5g}" if isinstance(value, float) else value


def across(share: float) -> str:
    return f"{round(100 * share, 2):g}%"


def label(text: str, x: object, y: float, anchor: str = "start", **attributes: object) -> Markup:
    style = {"fill": "currentColor", "fill_opacity": 0.75} | attributes
    return tag("text", text, x=x, y=y, text_anchor=anchor, **style)


def stretched(parts: Iterable[str], size: tuple[float, float], **place: object) -> Markup:
    """Parts drawn in units of their own, and stretched to fill a place."""
    box = f"0 0 {size[0]:g} {size[1]:g}"
    return tag("svg", *parts, viewBox=box, preserveAspectRatio="none", overflow="visible", **place)


def chart(parts: Iterable[str], height: float, title: str) -> Markup:
    """An SVG chart. The title is what a screen reader says in place of the picture."""
    return tag(
        "svg",
        *parts,
        class_="chart",
        role="img",
        aria_label=title,
        width="100%",
        height=height,
        font_size=12,
        overflow="visible",
    )


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value is. One that is beyond an end is put at that end."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def compact(value: float) -> str:
    """A number in few characters. Such as 0.25, 950 and 1.2G."""
    size, prefix = next((each for each in _PREFIXES if abs(value) >= each[0]), (1, ""))
    return f"{value:.2g}" if abs(value) >= 1e18 else f"{value / size:.4g}{prefix}"


def linear_axis(
    low: float, high: float, write: Callable[[float], str] = compact, steps: int = 4
) -> Axis:
    """A linear axis. Widened to round numbers, and to hold zero."""
    low, high = min(low, 0), max(high, 0)
    if not 1e-300 < high - low < 1e300:
        low, high = (0, 1) if high - low < 1 else (-1e300, 1e300)
    rough = (high - low) / steps
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * (1 - 1e-9))
    numbers = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    ticks = tuple((number * step, write(number * step)) for number in numbers)
    return Axis(ticks[0][0], ticks[-1][0], ticks)


def log_axis(low: float, high: float, write: Callable[[float], str] = compact) -> Axis:
    """A logarithmic axis. Widened to powers of ten. Both ends must be above zero."""
    first = math.floor(math.log10(low))
    powers = range(first, max(math.ceil(math.log10(high)), first + 1) + 1)
    ticks = tuple((10.0**power, write(10.0**power)) for power in powers)
    return Axis(ticks[0][0], ticks[-1][0], ticks, logarithmic=True)


def time_axis(first: float, last: float, zone: tzinfo) -> Axis:
    """Ticks at round hours of the zone's clock, at midnights, or on Mondays."""
    last = max(last, first + 1)
    rough = (last - first) / _MOST_TIME_TICKS
    steps = (HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 3 * DAY)
    step = next((each for each in steps if each >= rough), math.ceil(rough / (7 * DAY)) * 7 * DAY)
    moment = datetime.fromtimestamp(first, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    if step >= 7 * DAY:
        moment += timedelta(days=-moment.weekday() % 7)
    ticks = []
    while (seconds := moment.timestamp()) <= last:
        if seconds >= first:
            ticks.append(
                (seconds, f"{moment:%H:%M}" if moment.hour else f"{moment.day} {moment:%b}")
            )
        moment += timedelta(seconds=step)
    return Axis(first, last, tuple(ticks))


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    figure: str
    colour: str = BLUE


def bar_chart(bars: Sequence[Bar], title: str, full: float | None = None) -> Markup:
    """A bar chart. `full` is the value of a bar of full width; by default, the largest."""
    full = full or max((bar.value for bar in bars), default=0) or 1
    parts = []
    for row, bar in enumerate(bars):
        top = row * _BAR_HEIGHT
        shape = {"y": top + 21, "height": 10, "rx": 3}
        parts += [
            label(bar.name, 0, top + 14, font_size=14, fill_opacity=1),
            label(bar.figure, "100%", top + 14, "end", font_size=14),
            tag("rect", width="100%", fill="currentColor", fill_opacity=0.08, **shape),
            tag("rect", width=across(min(max(bar.value / full, 0), 1)), fill=bar.colour, **shape),
        ]
    spoken = "; ".join(f"{bar.name}: {bar.figure}" for bar in bars)
    return chart(parts, len(bars) * _BAR_HEIGHT, f"{title}. {spoken}")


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
    cells = [
        tag("path", d=d, fill="none", class_="ground") for _, d in _paths(known, 0, _DAY_HEIGHT - 5)
    ]
    cells += [
        tag("path", d=path, fill=BLUE, fill_opacity=0.07 + 0.93 * shade / _SHADES)
        for shade, path in _paths(shades, 0, _DAY_HEIGHT - 5)
    ]
    marks = [1 if marked else None for marked in underlined]
    cells += [tag("path", d=path, fill=ORANGE) for _, path in _paths(marks, _DAY_HEIGHT - 5, 3)]
    height, width = 7 * _DAY_HEIGHT, 1 - _DAYS_GUTTER
    parts = [
        stretched(cells, (24, height), x=across(_DAYS_GUTTER), width=across(width), height=height)
    ]
    for row, day in enumerate(DAY_NAMES):
        parts.append(label(day.title(), 0, row * _DAY_HEIGHT + 10, font_size=11))
    for hour in range(0, 25, 6):
        anchor = {0: "start", 24: "end"}.get(hour, "middle")
        x = across(_DAYS_GUTTER + width * hour / 24)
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
                y = day * _DAY_HEIGHT + top
                boxes[shade].append(f"M{start:.4g} {y}h{hours:.4g}v{height}h{-hours:.4g}z")
            start += hours
    return ((shade, "".join(each)) for shade, each in sorted(boxes.items()))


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
            marks[math.ceil(_LETTER_SHADES * len(crowd) / most)].append(
                f"M{crowd[0]} {top}v{_STRIP - 4}"
            )
        return Markup().join(
            _stroke("".join(path), strip.colour, 2, stroke_opacity=shade / _LETTER_SHADES)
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
