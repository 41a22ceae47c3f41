"""SVG charts for the report and the console. They need no style sheet, script or NumPy."""

from analytics.charts.axes import Axis, compact, linear_axis, log_axis, time_axis
from analytics.charts.bars import Bar, bar_chart
from analytics.charts.heat_map import fast_minutes, week_heat_map
from analytics.charts.line_chart import ChartLine, Dot, LineChart, Strip
from analytics.charts.svg import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, tag

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PURPLE",
    "RED",
    "Axis",
    "Bar",
    "ChartLine",
    "Dot",
    "LineChart",
    "Strip",
    "bar_chart",
    "compact",
    "fast_minutes",
    "linear_axis",
    "log_axis",
    "tag",
    "time_axis",
    "week_heat_map",
]
