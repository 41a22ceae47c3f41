"""Plays recorded series under one plan, tick by tick, as agents would poll them."""

from collections.abc import Sequence

from analytics.history._grid import RegularSeries
from analytics.playback._stage import Track, set_stages
from ceilometer_tiered._core.plan import Plan


def play(plan: Plan, fleet: Sequence[RegularSeries], split: int) -> list[Track]:
    """Play every sample from the split on. Meters with different steps get an agent each."""
    tracks, stages = set_stages(plan, fleet, split)
    for stage in stages:
        stage.play(stage.end)
    return tracks
