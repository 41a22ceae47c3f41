"""Learn from the history before a split, and play the rest."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.common.parallel import progress
from analytics.history.grid import RegularSeries, regularise
from analytics.history.series import History, SeriesHistory, between, span
from analytics.history.shards import as_shards, kept_like
from analytics.learning.learn import learn, reclassify
from analytics.learning.presets import Settings
from analytics.learning.revisions import awaits_a_tier
from analytics.learning.simulator import AgentOptions, make_simulators
from analytics.learning.steps import default_steps
from analytics.learning.track import Track
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.plan import EffectivePlan, Plan
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, WEEK, format_time
from ceilometer_tiered.files import replacing

_LONGEST = 2 * 366 * DAY

_SCHEMA = pa.schema(
    {
        "timestamp": pa.timestamp("ms", "UTC"),
        "resource_id": pa.string(),
        "meter": pa.string(),
        "stored": pa.bool_(),
        "polled": pa.bool_(),
        "delivered": pa.bool_(),
    }
)
_SERIES_A_ROW_GROUP = 256


@dataclass(frozen=True)
class ReplaySetup:
    """One history and the plan that its first part gives, to be played in any number of ways."""

    history: History
    split: int
    settings: Settings
    rule_set: RuleSet

    def __post_init__(self) -> None:
        first, last = span(self.history)
        if not first < self.split <= last:
            raise TieredError(
                f"the split, {format_time(self.split)}, is outside the history",
                f"Choose a time between {format_time(first)} and {format_time(last)}",
            )
        if last - self.split > _LONGEST:
            raise TieredError(
                f"the history runs to {format_time(last)}, over two years past the split",
                "Remove any stray timestamp, or choose a later --split",
            )

    @cached_property
    def plan(self) -> Plan:
        return learn(between(self.history, None, self.split), self.settings, self.rule_set)

    @cached_property
    def fleet(self) -> list[RegularSeries]:
        steps = default_steps(as_shards(self.history))
        grids = (regularise(each, steps[each.key.meter]) for each in self.history)
        return kept_like(self.history[0], grids)

    def run(self, options: AgentOptions, relearn: bool = True) -> list[Track]:
        """With `relearn`, the series that await a tier are learned each day, as by the service."""
        plan = self.plan
        if not relearn:
            return play(plan, self.fleet, self.split, options)
        tracks, simulators = make_simulators(EffectivePlan(plan), self.fleet, self.split, options)
        end = max((simulator.end * simulator.step for simulator in simulators), default=0)
        for now in progress(range(self.split + DAY, end + DAY, DAY), "replaying", "days"):
            for simulator in simulators:
                simulator.play(now // simulator.step)
            waiting = (t for t in tracks if awaits_a_tier(plan.series.get(t.series.facts.key)))
            recorded = (as_recorded(track, now) for track in waiting if _is_ripe(track, now))
            if now < end and (history := kept_like(self.history[0], recorded)):
                before, plan = plan, reclassify(plan, history, self.settings, self.rule_set).plan
                for simulator in simulators if plan != before else ():
                    simulator.obey(EffectivePlan(plan))
        return tracks


def play(
    plan: Plan | None, fleet: Sequence[RegularSeries], split: int, options: AgentOptions
) -> list[Track]:
    """Play every sample from the split on. Meters with different steps get an agent each."""
    tracks, simulators = make_simulators(EffectivePlan(plan), fleet, split, options)
    for simulator in simulators:
        simulator.play()
    return tracks


def _is_ripe(track: Track, now: int) -> bool:
    series = track.series
    return (series.first - 1) * series.step <= now - WEEK and now <= series.end * series.step


def as_recorded(track: Track, now: int) -> SeriesHistory:
    """What the store has of a series at a time."""
    series, sent = track.series, track.sent()
    cells = np.flatnonzero(~np.isnan(sent) & (series.times < now))
    values = np.diff(sent[cells], prepend=0) if series.kind is Kind.DELTA else sent[cells]
    return SeriesHistory(series.facts, series.kind, series.times[cells], values, series.step)


@contextmanager
def without_warnings() -> Iterator[None]:
    """For further replays, whose warnings would be taken for the main one's."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)


def write_log(tracks: Sequence[Track], path: Path) -> None:
    with replacing(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA) as writer:
        for start in range(0, len(tracks), _SERIES_A_ROW_GROUP):
            writer.write_table(_rows(tracks[start : start + _SERIES_A_ROW_GROUP]))


def _rows(tracks: Sequence[Track]) -> pa.Table:
    keys = [track.series.facts.key for track in tracks]
    read = [track.read for track in tracks]
    series_of_row = np.repeat(np.arange(len(tracks)), [each.sum() for each in read])
    times = np.concatenate([t.series.times[mask] for t, mask in zip(tracks, read, strict=True)])
    stored = np.concatenate([t.stored()[mask] for t, mask in zip(tracks, read, strict=True)])
    columns = [
        times * 1000,
        pa.array([key.resource_id for key in keys]).take(series_of_row),
        pa.array([key.meter for key in keys]).take(series_of_row),
        stored,
        np.ones_like(stored),
        stored,
    ]
    return pa.table(columns, schema=_SCHEMA)
