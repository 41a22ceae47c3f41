"""One agent, polling recorded series that share a step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from analytics.history.grid import RegularSeries
from analytics.learning.engine import PREDICTORS, AgentArrays, TickBlock, as_records, run
from analytics.learning.track import Track
from ceilometer_tiered.core import Kind, owner_of
from ceilometer_tiered.core.calls import CALL_OF_METER, cost_of
from ceilometer_tiered.core.decisions import (
    Budget,
    CallState,
    LocalTick,
    Rule,
    SeriesState,
    TierTable,
)
from ceilometer_tiered.core.plan import EffectivePlan
from ceilometer_tiered.core.rules import Rules
from ceilometer_tiered.core.tracker import adopt

_CELLS_A_BLOCK = 1_000_000


@dataclass(frozen=True)
class AgentOptions:
    """How the simulated agents are set up. Their tick is always the history's step."""

    # Whether meters are read by libvirt's groups. Otherwise each is a pollster of its own.
    watch: bool = False
    # In seconds, if it is longer than the tick.
    default_interval: int = 0
    skip_polls: bool = True

    def ticks_an_interval(self, step: int) -> int:
        return max(self.default_interval // step, 1)


class Simulator:
    """Plays series and fills in their tracks."""

    def __init__(self, plan: EffectivePlan, tracks: Sequence[Track], options: AgentOptions) -> None:
        def call_of(track: Track) -> tuple[str, str]:
            resource, meter = track.series.facts.key
            return owner_of(resource), CALL_OF_METER.get(meter, meter) if options.watch else meter

        self.tracks = sorted(tracks, key=call_of)
        self.step = tracks[0].series.step
        self.next = min(track.series.first + track.start for track in tracks)
        self.end = max(track.series.end for track in tracks)
        self._options = options
        calls = [(call, len(list(members))) for call, members in groupby(self.tracks, call_of)]
        owners = [len(list(own)) for _, own in groupby(calls, lambda each: each[0][0])]
        self._agent = AgentArrays(
            series=as_records(SeriesState, [SeriesState(Rule(1))] * len(tracks)),
            calls=as_records(CallState, (CallState(cost_of(call[1], n)) for call, n in calls)),
            call_starts=np.cumsum([0, *(size for _, size in calls)]),
            owner_starts=np.cumsum([0, *owners]),
            tiers=as_records(TierTable, ()),
            budgets=as_records(Budget, ()),
        )
        self.obey(plan)

    def obey(self, plan: EffectivePlan) -> None:
        # The history is all that a control group would give, and a small one would skew the cost.
        plan = replace(plan, plan=plan.plan and replace(plan.plan, control=()))
        self._rules = rules = Rules(plan, self.step, self._options.skip_polls)
        interval = self._options.ticks_an_interval(self.step) * self.step
        states = [SeriesState(Rule(*rule), *rest) for rule, *rest in self._agent.series.tolist()]
        for state, track in zip(states, self.tracks, strict=True):
            rule = rules.rule_for(track.series.facts, track.series.kind, interval)
            if rule.grain != state.rule.grain:
                track.grains[max(self.next - track.series.first, 0)] = rule.grain
            as_played = replace(rule, cumulative=rule.cumulative or rule.delta, delta=False)
            adopt(state, as_played, rules.tiers)
        budgets = rules.budgets([Budget(*each) for each in self._agent.budgets.tolist()])
        self._agent = self._agent._replace(
            series=as_records(SeriesState, states),
            tiers=as_records(TierTable, rules.tiers),
            budgets=as_records(Budget, budgets),
        )

    def play(self, until: int | None = None) -> None:
        """Play up to a tick number, or to the end."""
        for ticks in self._blocks(self.end if until is None else until):
            self._play_block(ticks, with_predictors=False)

    def play_with_predictors(self) -> Iterator[tuple[range, TickBlock]]:
        """Play to the end, and show what each decision went by."""
        return ((ticks, self._play_block(ticks, True)) for ticks in self._blocks(self.end))

    def _blocks(self, until: int) -> Iterator[range]:
        until = min(until, self.end)
        length = max(1, _CELLS_A_BLOCK // len(self.tracks))
        while self.next < until:
            ticks = range(self.next, min(self.next + length, until))
            self.next = ticks.stop
            yield ticks

    def _play_block(self, ticks: range, with_predictors: bool) -> TickBlock:
        shape = len(ticks), len(self.tracks)
        block = TickBlock(
            as_records(LocalTick, (self._rules.tick_at(n, n * self.step, True) for n in ticks)),
            np.full(shape, np.nan),
            np.zeros(shape),
            np.zeros(shape, np.uint8),
            np.full((*(shape if with_predictors else (0, 0)), len(PREDICTORS)), np.nan, np.float32),
        )
        overlaps = [track.overlap(ticks) for track in self.tracks]
        for index, (track, (cells, rows)) in enumerate(zip(self.tracks, overlaps, strict=True)):
            block.times[rows, index], block.values[rows, index] = track.series.points(cells)
            if track.series.kind is Kind.DELTA:
                block.values[rows, index] = track.values()[cells]
        run(self._agent, block)
        for index, (track, (cells, rows)) in enumerate(zip(self.tracks, overlaps, strict=True)):
            track.causes[cells] = block.causes[rows, index]
        return block


def make_simulators(
    plan: EffectivePlan, fleet: Sequence[RegularSeries], split: int, options: AgentOptions
) -> tuple[list[Track], list[Simulator]]:
    """Empty tracks from the split on, and a simulator to fill them for each step."""
    tracks = []
    for series in fleet:
        later = series.times >= split
        start = int(later.argmax()) if later.any() else len(later)
        tracks.append(Track(series, start, np.zeros(len(later), np.uint8)))
    live = [track for track in tracks if track.start < len(track.causes)]
    return tracks, [
        Simulator(plan, [track for track in live if track.series.step == step], options)
        for step in sorted({track.series.step for track in live})
    ]
