"""One agent, polling recorded series that share a step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics._arrays import Floats, Mask
from analytics.history._grid import RegularSeries
from analytics.playback._engine import SIGNS, SKIPPED, STORED, Block, Cast, run
from analytics.playback._records import as_records
from ceilometer_tiered._core import decisions
from ceilometer_tiered._core.budget import Governor
from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.memory import NEVER, Memory, Stir
from ceilometer_tiered._core.orders import OrderBook, Orders
from ceilometer_tiered._core.plan import Plan, Relation, Tuning
from ceilometer_tiered._core.roster import difference
from ceilometer_tiered._core.schedule import WEEK_MINUTES
from ceilometer_tiered._core.series import SeriesKey, owner_of
from ceilometer_tiered._core.tick import Tick, make_tick
from ceilometer_tiered._core.times import DAY

_CELLS_A_BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class Track:
    """What happened at each cell of a series. Those before `start` were only learned from."""

    series: RegularSeries
    start: int
    polled: Mask
    stored: Mask
    relation: Relation | None = None


class Stage:
    """Fills in its tracks as it plays. Later plans must keep the first one's zone and slot."""

    def __init__(self, plan: Plan, tracks: Sequence[Track]) -> None:
        self.tracks = tracks
        self.step = tracks[0].series.step
        self.next = min(track.series.first + track.start for track in tracks)
        self.end = max(track.series.end for track in tracks)
        self._plan = plan
        self._directive = Directive(plan)
        self._keys = [track.series.facts.key for track in tracks]
        self._rows = {key: row for row, key in enumerate(self._keys)}
        self._tiers: dict[bytes, int] = {}
        book = OrderBook(self._directive, self.step)
        self.orders = [self._orders_for(row, book) for row in range(len(tracks))]
        self._cast = self._assemble()
        for row, orders in enumerate(self.orders):
            self._look_up(row, orders)
        self._line_up()
        self.tune(plan.tuning)

    def tune(self, tuning: Tuning) -> None:
        self._tuning = tuning
        governor = self._cast.governor
        governor.planned, governor.allowance = tuning.threshold, tuning.allowance
        governor.series = sum(orders.budgeted for orders in self.orders)

    def obey(self, directive: Directive) -> None:
        """As a roster does: each series that the change may touch comes due at the next tick."""
        touches, book = difference(self._directive, directive), OrderBook(directive, self.step)
        self._directive = directive
        cast = self._cast
        rows = [row for row, key in enumerate(self._keys) if touches(key)]
        cast.memories.full_at[rows] = self.next
        for row in rows:
            orders = self._orders_for(row, book)
            if orders != self.orders[row]:
                self.orders[row], cast.orders[row] = orders, as_records(Orders, [orders])[0]
                decisions.take_orders(cast.memories[row], orders)
                self._look_up(row, orders)
        self._line_up()
        self.tune(directive.plan.tuning if directive.plan else self._tuning)

    def take_drifts(self) -> dict[SeriesKey, int]:
        """The series that began to drift since the last call, and when."""
        drifted = self._cast.drifted
        found = {self._keys[row]: int(drifted[row]) * self.step for row in np.flatnonzero(drifted)}
        drifted[:] = 0
        return found

    def play(self, until: int) -> None:
        """Play up to a tick number."""
        for ticks in self._blocks(until):
            self._play_block(ticks, with_signs=False)

    def watch(self) -> Iterator[tuple[range, Block]]:
        """Play to the end, and show what each decision went by."""
        return ((ticks, self._play_block(ticks, True)) for ticks in self._blocks(self.end))

    def spend_freely(self) -> Floats:
        """Play to the end with the threshold held still. Count each series' unscheduled polls."""
        # No debt is large enough to move the threshold of so many series.
        self._cast.governor.series = NEVER
        self.play(self.end)
        return self._cast.spent

    def _blocks(self, until: int) -> Iterator[range]:
        until = min(until, self.end)
        length = max(1, _CELLS_A_BLOCK // len(self.tracks))
        while self.next < until:
            ticks = range(self.next, min(self.next + length, until))
            self.next = ticks.stop
            yield ticks

    def _play_block(self, ticks: range, with_signs: bool) -> Block:
        step, zone = self.step, self._plan.zone
        shape = len(ticks), len(self.tracks)
        block = Block(
            as_records(Tick, (make_tick(n, n * step, step, zone, self._tuning, 0) for n in ticks)),
            np.full(shape, np.nan),
            np.zeros(shape),
            np.zeros(shape, np.uint8),
            np.full((*(shape if with_signs else (0, 0)), len(SIGNS)), np.nan, np.float32),
        )
        overlaps = [overlap(track, ticks) for track in self.tracks]
        for index, (track, (cells, rows)) in enumerate(zip(self.tracks, overlaps, strict=True)):
            block.values[rows, index] = track.series.values[cells]
            block.times[rows, index] = track.series.times[cells]
        run(self._cast, block)
        polled, stored = block.outcomes != SKIPPED, block.outcomes == STORED
        for index, (track, (cells, rows)) in enumerate(zip(self.tracks, overlaps, strict=True)):
            track.polled[cells], track.stored[cells] = polled[rows, index], stored[rows, index]
        return block

    def _orders_for(self, row: int, book: OrderBook) -> Orders:
        series = self.tracks[row].series
        return book.orders_for(series.facts, series.kind, self.step)

    def _assemble(self) -> Cast:
        count = len(self.tracks)
        memories = [Memory() for _ in range(count)]
        for memory, orders in zip(memories, self.orders, strict=True):
            decisions.restart(memory, orders)
        return Cast(
            memories=as_records(Memory, memories),
            orders=as_records(Orders, self.orders),
            lineup=np.empty(0, np.int64),
            owners=np.empty(0, np.int64),
            windows=np.empty((0, WEEK_MINUTES), np.int64),
            tiers=np.zeros(count, np.int64),
            habits=np.zeros((count, DAY // self._plan.tuning.slot), np.uint8),
            rhythms=np.zeros((count, 60), np.uint8),
            leaders=np.full(count, -1),
            lines=np.zeros((count, 2)),
            unread=np.zeros(count),
            drifted=np.zeros(count, np.int64),
            spent=np.zeros(count),
            governor=as_records(Governor, [Governor(DAY / self.step)]),
            stir=as_records(Stir, [Stir()]),
        )

    def _look_up(self, row: int, orders: Orders) -> None:
        """Copy into arrays the parts of a series' orders that are not numbers."""
        cast, schedule = self._cast, bytes(orders.windows)
        if schedule not in self._tiers:
            self._tiers[schedule] = len(cast.windows)
            windows = np.vstack([cast.windows, np.fromiter(orders.windows, np.int64)])
            self._cast = cast._replace(windows=windows)
        cast.tiers[row] = self._tiers[schedule]
        cast.habits[row] = np.frombuffer(orders.habit, np.uint8, cast.habits.shape[1])
        beats = np.arange(60) * len(orders.rhythm) // 60
        cast.rhythms[row] = np.frombuffer(orders.rhythm, np.uint8)[beats]
        cast.leaders[row] = -1
        if line := orders.relation:
            leader = self._rows.get(self._keys[row]._replace(meter=line.leader))
            # Without its leader, nothing is expected of a follower.
            cast.leaders[row] = row if leader is None else leader
            cast.lines[row] = line.slope, np.nan if leader is None else line.intercept

    def _line_up(self) -> None:
        """Within a tick, a follower is judged by what its leader has just stored."""
        owners = np.unique([owner_of(key.resource_id) for key in self._keys], return_inverse=True)[
            1
        ]
        lineup = np.lexsort((self._cast.leaders >= 0, owners))
        starts = np.searchsorted(owners[lineup], np.arange(owners.max() + 2))
        self._cast = self._cast._replace(lineup=lineup, owners=starts)


def set_stages(
    plan: Plan, fleet: Sequence[RegularSeries], split: int
) -> tuple[list[Track], list[Stage]]:
    """Empty tracks from the split on, and a stage to fill them for each step."""
    tracks = []
    for series in fleet:
        later = series.times >= split
        start = int(later.argmax()) if later.any() else len(later)
        tracks.append(Track(series, start, np.zeros_like(later), np.zeros_like(later)))
    live = [track for track in tracks if track.start < len(track.polled)]
    steps = sorted({track.series.step for track in live})
    stages = [Stage(plan, [track for track in live if track.series.step == step]) for step in steps]
    relations = {
        track: orders.relation
        for stage in stages
        for track, orders in zip(stage.tracks, stage.orders, strict=True)
    }
    return [replace(track, relation=relations.get(track)) for track in tracks], stages


def overlap(track: Track, ticks: range) -> tuple[slice, slice]:
    """The track's played cells that fall in these ticks, and the rows that they fall on."""
    first = max(track.series.first + track.start, ticks.start)
    end = max(min(track.series.end, ticks.stop), first)
    offset = track.series.first
    return slice(first - offset, end - offset), slice(first - ticks.start, end - ticks.start)
