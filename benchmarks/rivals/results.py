"""The results as Markdown tables and as one SVG chart."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from markupsafe import Markup
from prettytable import PrettyTable

from analytics.report.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    Axis,
    ChartLine,
    Dot,
    LineChart,
    label,
    linear_axis,
    log_axis,
    tag,
)
from benchmarks.rivals.contest import PRESETS, TABLE_PRESETS, Contest, TableRow, places
from benchmarks.rivals.frontier import misses_at
from ceilometer_tiered.core.text import percent

_PRODUCT = "ceilometer-tiered"
# Dashes as well as colours, for print and for those who see colours otherwise.
_STYLES = {
    _PRODUCT: (BLUE, None),
    "fixed interval": (GREY, None),
    "burst only": (ORANGE, None),
    "three bands": (GREEN, "7 5"),
    "published method": ("#333333", "1 5"),
    "AdaM-style": (PURPLE, "10 5 1 5"),
    "Volley-style": (RED, "3 5"),
}
_WIDTH, _HEAD, _PANEL = 880, 100, 330


def contest_table(contest: Contest) -> str:
    rows = [
        (
            f"{match.budget:g}",
            f"{match.product.polls:.1%}",
            f"{match.product.missed:.3%}",
            f"{match.product.missed_of_anomalies:.2%}",
            *("-" if missed is None else f"{missed:.2%}" for missed in match.rivals.values()),
            match.verdict,
        )
        for match in contest.matches
    ]
    headers = ("budget", "polls", "missed of samples", "product", *contest.frontiers, "leads")
    literal = contest.as_published
    lines = [
        f"## {_heading(contest)}\n",
        "From `product` on: anomalies missed at the same polls. A dash cannot poll so little.\n",
        _markdown(headers, rows) + "\n",
        *(f"At {budget:g} it does not lead: {why}." for budget, why in contest.refused.items()),
        f"Untuned, the published method makes {literal.polls:.1%} of polls, and misses "
        f"{literal.missed_of_anomalies:.2%} of anomalies.\n",
    ]
    return "\n".join(lines)


def four_rows(table: Sequence[TableRow]) -> str:
    cells: dict[str, list[str]] = {}
    for row in table:
        cells.setdefault(f"{row.sampling}, {row.storage}", []).extend(
            (
                f"{1 - row.by_fleet.stored:.2%}",
                f"{row.by_fleet.missed:.3%}",
                f"{row.by_own.missed:.3%}",
            )
        )
    figures = ("data reduction", "missed, fleet", "missed, own")
    headers = [f"{preset}: {figure}" for preset in TABLE_PRESETS for figure in figures]
    return (
        "## The published table\n\nData reduction is in readings that store a new value. "
        "Misses are shares of all samples.\n\n"
        + _markdown(["sampling, storage", *headers], ([k, *v] for k, v in cells.items()))
    )


def chart(contests: Sequence[Contest], title: str) -> str:
    """A file of its own, with a white ground so that it reads on a dark page too."""
    columns = min(len(contests), 2)
    width = (_WIDTH - 20) // columns
    height = _HEAD + _PANEL * math.ceil(len(contests) / columns)
    parts = [
        tag("title", title),
        tag("rect", width="100%", height="100%", fill="white"),
        label(title, 20, 28, font_size=16, font_weight=600, fill_opacity=1),
        *_legend(),
    ]
    for index, contest in enumerate(contests):
        row, column = divmod(index, columns)
        x, y = 20 + column * width, _HEAD + row * _PANEL
        parts += [
            label(_heading(contest), x, y + 10, font_weight=600, fill_opacity=1),
            tag("svg", _panel(contest), x=x + 14, y=y + 10, width=width - 30, overflow="visible"),
            label("polls, as a share of every tick", x + width // 2, y + _PANEL - 24, "middle"),
        ]
    size = {"width": _WIDTH, "height": height, "viewBox": f"0 0 {_WIDTH} {height}"}
    style = {"color": "#1b2430", "font_family": "Helvetica, Arial, sans-serif", "font_size": 13}
    return f"{tag('svg', *parts, xmlns='http://www.w3.org/2000/svg', **size, **style)}\n"


def _heading(contest: Contest) -> str:
    preset = PRESETS[contest.yardstick]
    return f"{contest.form.title()}, {contest.yardstick} yardstick ({preset} preset)"


def _markdown(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = PrettyTable(list(headers), align="r")
    table.add_rows([list(row) for row in rows])
    _, head, rule, *body, _ = table.get_string().splitlines()
    return "\n".join([head, rule.replace("+", "|"), *body])


def _legend() -> Iterator[Markup]:
    for index, (name, (colour, dashes)) in enumerate(_STYLES.items()):
        row, column = divmod(index, 4)
        x, y = 20 + 190 * column, 52 + 20 * row
        style = {"stroke_dasharray": dashes, "stroke_linecap": "round"}
        width = 3 if name == _PRODUCT else 2
        yield tag("line", x1=x, x2=x + 34, y1=y, y2=y, stroke=colour, stroke_width=width, **style)
        yield label(name, x + 42, y + 4, fill_opacity=1)


def _panel(contest: Contest) -> Markup:
    ours = sorted((m.product.polls, m.product.missed_of_anomalies) for m in contest.matches)
    across = sorted({*np.linspace(ours[0][0], ours[-1][0], 60).tolist(), *dict(ours)})
    measured = {name: places(entries) for name, entries in contest.frontiers.items()}
    # All alike are read between their points, since a straight line on this scale would flatter.
    curves = {
        name: [(x, y) for x in across if (y := misses_at(x, points)) is not None]
        for name, points in (measured | {_PRODUCT: ours}).items()
    }
    least = min((y for curve in curves.values() for _, y in curve if y), default=0.01)
    return LineChart(
        _heading(contest),
        _polls_axis(ours[0][0], ours[-1][0]),
        log_axis(max(least, 1e-4), 1, percent),
        [
            ChartLine(curves[name], colour, 3 if name == _PRODUCT else 2, dashes)
            for name, (colour, dashes) in reversed(_STYLES.items())
        ],
        [Dot(x, y, BLUE, 4) for x, y in ours],
        height=240,
    ).draw()


def _polls_axis(least: float, most: float) -> Axis:
    ticks = linear_axis(0, most, percent, steps=11).ticks
    first = max(index for index, (value, _) in enumerate(ticks[:-1]) if value <= least)
    return Axis(ticks[first][0], ticks[-1][0], ticks[first:])
