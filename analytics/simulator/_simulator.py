"""One agent, polling recorded series that share a step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo

import numpy as np

from analytics.compute.arrays import Floats
from analytics.history.series import RegularSeries
from analytics.simulator._engine import PREDICTORS, Block, SimulatorState, run
from analytics.simulator._records import as_records
from analytics.simulator._track import Track
from ceilometer_tiered.core import SeriesKey, decisions, owner_of
from ceilometer_tiered.core.decisions import (
    NEVER,
    BudgetController,
    HighLevel,
    SamplerConfig,
    SamplerState,
    SiblingActivity,
    Tick,
    make_tick,
)
from ceilometer_tiered.core.plan import EffectivePlan, Plan, Tuning
from ceilometer_tiered.core.sampling import SamplerConfigFactory, affected_series
from ceilometer_tiered.core.schedule import WEEK_MINUTES
from ceilometer_tiered.core.times import DAY

_CELLS_A_BLOCK = 1_000_000


@dataclass(frozen=True)
class AgentOptions:
    """How the simulated agents are set up. Their tick is always the history's step."""

    # Whether every series has a look.
    watch: bool = False
    # In seconds, if it is longer than the tick.
    default_interval: int = 0


class Simulator:
    """Plays series and fills in their tracks. Later plans must keep the first's zone and slot."""

    def __init__(
        self,
        plan: Plan | EffectivePlan,
        tracks: Sequence[Track],
        options: AgentOptions | None = None,
    ) -> None:
        self.tracks = tracks
        self.step = tracks[0].series.step
        self.next = min(track.series.first + track.start for track in tracks)
        self.end = max(track.series.end for track in tracks)
        self._options = options or AgentOptions()
        self._effective_plan = EffectivePlan(plan) if isinstance(plan, Plan) else plan
        first = self._effective_plan.plan
        self._zone: tzinfo = first.zone if first else UTC
        self._tuning = first.tuning if first else Tuning()
        self._keys = [track.series.facts.key for track in tracks]
        self._rows = {key: row for row, key in enumerate(self._keys)}
        self._tiers: dict[bytes, int] = {}
        factory = SamplerConfigFactory(self._effective_plan, self.step)
        self.config = [self._config_for(row, factory) for row in range(len(tracks))]
        self._sim = self._assemble()
        for row, config in enumerate(self.config):
            self._look_up(row, config)
        self._sort_by_owner()
        self.tune(self._tuning)

    def tune(self, tuning: Tuning) -> None:
        self._tuning = tuning
        controller = self._sim.controller
        controller.planned, controller.allowance = tuning.threshold, tuning.allowance
        controller.series = sum(config.budgeted for config in self.config)

    def obey(self, effective_plan: EffectivePlan) -> None:
        """As an agent does: each series that the change may touch comes due at the next tick."""
        touches = affected_series(self._effective_plan, effective_plan)
        factory = SamplerConfigFactory(effective_plan, self.step)
        self._effective_plan = effective_plan
        sim = self._sim
        rows = [row for row, key in enumerate(self._keys) if touches(key)]
        sim.states.full_at[rows] = self.next
        for row in rows:
            config = self._config_for(row, factory)
            if config != self.config[row]:
                self.config[row], sim.config[row] = config, as_records(SamplerConfig, [config])[0]
                decisions.take_config(sim.states[row], config)
                self._look_up(row, config)
        self._sort_by_owner()
        self.tune(effective_plan.plan.tuning if effective_plan.plan else self._tuning)

    def take_drifts(self) -> dict[SeriesKey, int]:
        """The series that began to drift since the last call, and when."""
        drifted = self._sim.drifted
        found = {self._keys[row]: int(drifted[row]) * self.step for row in np.flatnonzero(drifted)}
        drifted[:] = 0
        return found

    def play(self, until: int) -> None:
        """Play up to a tick number."""
        for ticks in self._blocks(until):
            self._play_block(ticks, with_predictors=False)
        if self._options.watch and self.next >= self.end:
            for track, config in zip(self.tracks, self.config, strict=True):
                track.end_watched_spans(config.default, self.end)

    def play_with_predictors(self) -> Iterator[tuple[range, Block]]:
        """Play to the end, and show what each decision went by."""
        return ((ticks, self._play_block(ticks, True)) for ticks in self._blocks(self.end))

    def spend_freely(self) -> Floats:
        """Play to the end with the threshold held still. Count each series' unscheduled polls."""
        # No debt is large enough to move the threshold of so many series.
        self._sim.controller.series = NEVER
        self.play(self.end)
        return self._sim.spent

    def _blocks(self, until: int) -> Iterator[range]:
        until = min(until, self.end)
        length = max(1, _CELLS_A_BLOCK // len(self.tracks))
        while self.next < until:
            ticks = range(self.next, min(self.next + length, until))
            self.next = ticks.stop
            yield ticks

    def _play_block(self, ticks: range, with_predictors: bool) -> Block:
        step, zone = self.step, self._zone
        shape = len(ticks), len(self.tracks)
        block = Block(
            as_records(Tick, (make_tick(n, n * step, step, zone, self._tuning, 0) for n in ticks)),
            np.full(shape, np.nan),
            np.zeros(shape),
            np.zeros(shape, np.uint8),
            np.full((*(shape if with_predictors else (0, 0)), len(PREDICTORS)), np.nan, np.float32),
        )
        overlaps = [overlap(track, ticks) for track in self.tracks]
        for index, (track, (cells, rows)) in enumerate(zip(self.tracks, overlaps, strict=True)):
            block.times[rows, index], block.values[rows, index] = track.series.points(cells)
        run(self._sim, block)
        for index, (track, (cells, rows)) in enumerate(zip(self.tracks, overlaps, strict=True)):
            track.outcomes[cells] = block.outcomes[rows, index]
        return block

    def _config_for(self, row: int, factory: SamplerConfigFactory) -> SamplerConfig:
        series = self.tracks[row].series
        interval = max(self._options.default_interval, self.step)
        return factory.config_for(series.facts, series.kind, interval, self._options.watch)

    def _assemble(self) -> SimulatorState:
        count = len(self.tracks)
        states = [SamplerState() for _ in range(count)]
        for state, config in zip(states, self.config, strict=True):
            decisions.restart(state, config)
        kinds = [f"{track.series.kind} {track.series.facts.key.meter}" for track in self.tracks]
        meters = np.unique(kinds, return_inverse=True)[1]
        return SimulatorState(
            states=as_records(SamplerState, states),
            config=as_records(SamplerConfig, self.config),
            order=np.empty(0, np.int64),
            owners=np.empty(0, np.int64),
            windows=np.empty((0, WEEK_MINUTES), np.int64),
            tiers=np.zeros(count, np.int64),
            daily_profiles=np.zeros((count, DAY // self._tuning.slot), np.uint8),
            intra_hour_profiles=np.zeros((count, 60), np.uint8),
            leaders=np.full(count, -1),
            lines=np.zeros((count, 2)),
            unread=np.zeros(count),
            drifted=np.zeros(count, np.int64),
            spent=np.zeros(count),
            high_levels=as_records(HighLevel, [HighLevel()] * (meters.max() + 1)),
            meters=meters,
            controller=as_records(BudgetController, [BudgetController(DAY / self.step)]),
            sibling_activity=as_records(SiblingActivity, [SiblingActivity()]),
        )

    def _look_up(self, row: int, config: SamplerConfig) -> None:
        """Copy into arrays the parts of a series' config that are not numbers."""
        sim, schedule = self._sim, bytes(config.windows)
        if schedule not in self._tiers:
            self._tiers[schedule] = len(sim.windows)
            windows = np.vstack([sim.windows, np.fromiter(config.windows, np.int64)])
            self._sim = sim._replace(windows=windows)
        sim.tiers[row] = self._tiers[schedule]
        sim.daily_profiles[row] = np.frombuffer(
            config.daily_profile, np.uint8, sim.daily_profiles.shape[1]
        )
        minutes = np.arange(60) * len(config.intra_hour_profile) // 60
        sim.intra_hour_profiles[row] = np.frombuffer(config.intra_hour_profile, np.uint8)[minutes]
        sim.leaders[row] = -1
        if line := config.relation:
            leader = self._rows.get(self._keys[row]._replace(meter=line.leader))
            # Without its leader, nothing is expected of a follower.
            sim.leaders[row] = row if leader is None else leader
            sim.lines[row] = line.slope, np.nan if leader is None else line.intercept

    def _sort_by_owner(self) -> None:
        """Within a tick, a follower is judged by what its leader has just stored."""
        names = [owner_of(key.resource_id) for key in self._keys]
        owners = np.unique(names, return_inverse=True)[1]
        order = np.lexsort((self._sim.leaders >= 0, owners))
        starts = np.searchsorted(owners[order], np.arange(owners.max() + 2))
        self._sim = self._sim._replace(order=order, owners=starts)


def make_simulators(
    plan: Plan | EffectivePlan,
    fleet: Sequence[RegularSeries],
    split: int,
    options: AgentOptions | None = None,
) -> tuple[list[Track], list[Simulator]]:
    """Empty tracks from the split on, and a simulator to fill them for each step."""
    tracks = []
    for series in fleet:
        later = series.times >= split
        start = int(later.argmax()) if later.any() else len(later)
        tracks.append(Track(series, start, np.zeros(len(later), np.uint8)))
    live = [track for track in tracks if track.start < len(track.outcomes)]
    steps = sorted({track.series.step for track in live})
    simulators = [
        Simulator(plan, [track for track in live if track.series.step == step], options)
        for step in steps
    ]
    relations = {
        track: config.relation
        for simulator in simulators
        for track, config in zip(simulator.tracks, simulator.config, strict=True)
    }
    return [replace(track, relation=relations.get(track)) for track in tracks], simulators


def overlap(track: Track, ticks: range) -> tuple[slice, slice]:
    """The track's played cells that fall in these ticks, and the rows that they fall on."""
    first = max(track.series.first + track.start, ticks.start)
    end = max(min(track.series.end, ticks.stop), first)
    offset = track.series.first
    return slice(first - offset, end - offset), slice(first - ticks.start, end - ticks.start)
