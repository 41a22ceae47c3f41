"""Horizontal bars, each under its name and its figure."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from analytics.charts.svg import BLUE, across, chart, label, tag

_ROW = 42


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
        top = row * _ROW
        shape = {"y": top + 21, "height": 10, "rx": 3}
        parts += [
            label(bar.name, 0, top + 14, font_size=14, fill_opacity=1),
            label(bar.figure, "100%", top + 14, "end", font_size=14),
            tag("rect", width="100%", fill="currentColor", fill_opacity=0.08, **shape),
            tag("rect", width=across(min(max(bar.value / full, 0), 1)), fill=bar.colour, **shape),
        ]
    spoken = "; ".join(f"{bar.name}: {bar.figure}" for bar in bars)
    return chart(parts, len(bars) * _ROW, f"{title}. {spoken}")
