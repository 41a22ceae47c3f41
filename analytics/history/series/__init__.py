"""Recorded series, as they were sampled and on a regular grid."""

from analytics.history.series.grid import RegularSeries, meter_steps, regularise
from analytics.history.series.on_disk import kept_like
from analytics.history.series.samples import (
    NO_POINTS,
    History,
    Points,
    SeriesHistory,
    between,
    overlay,
    span,
    usual_step,
)
from analytics.history.series.shards import Shards, as_shards

__all__ = [
    "NO_POINTS",
    "History",
    "Points",
    "RegularSeries",
    "SeriesHistory",
    "Shards",
    "as_shards",
    "between",
    "kept_like",
    "meter_steps",
    "overlay",
    "regularise",
    "span",
    "usual_step",
]
