"""Plays recorded series, tick by tick, as one agent would poll them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics._arrays import Floats, Mask
from analytics._progress import progress
from analytics.history._grid import RegularSeries
from ceilometer_tiered._core.plan import Plan, Relation
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.series import Kind

_SKIPPED, _POLLED, _STORED = range(3)
_CELLS_A_BLOCK = 500_000


@dataclass(frozen=True, eq=False)
class Track:
    """What happened at each cell of a series. Those before `start` were only learned from."""

    series: RegularSeries
    start: int
    polled: Mask
    stored: Mask
    relation: Relation | None = None


def play(plan: Plan, fleet: Sequence[RegularSeries], split: int) -> list[Track]:
    """Play every sample from the split on. Meters with different steps get an agent each."""
    tracks = []
    for series in fleet:
        later = series.times >= split
        start = int(later.argmax()) if later.any() else len(later)
        tracks.append(Track(series, start, np.zeros_like(later), np.zeros_like(later)))
    live = [track for track in tracks if track.start < len(track.polled)]
    relations: dict[Track, Relation | None] = {}
    for step in sorted({track.series.step for track in live}):
        agent = _Agent(plan, [track for track in live if track.series.step == step], step)
        agent.run()
        relations |= agent.relations
    return [replace(track, relation=relations.get(track)) for track in tracks]


class _Agent:
    def __init__(self, plan: Plan, tracks: list[Track], step: int) -> None:
        self._roster = Roster(step, plan)
        samplers = {t: self._roster.enrol(t.series.facts, t.series.kind, step) for t in tracks}
        self.relations = {track: sampler.orders.relation for track, sampler in samplers.items()}
        # Within a tick, a follower is judged by what its leader has just stored.
        self._tracks = tracks = sorted(tracks, key=lambda track: bool(self.relations[track]))
        self._samplers = [samplers[track] for track in tracks]
        # A delta is what has built up since it was last read, so skipped ones are carried here.
        self._unread = {i: 0.0 for i, track in enumerate(tracks) if track.series.kind is Kind.DELTA}

    def run(self) -> None:
        first = min(track.series.first + track.start for track in self._tracks)
        end = max(track.series.end for track in self._tracks)
        length = max(1, _CELLS_A_BLOCK // len(self._tracks))
        for start in progress(range(first, end, length), "replaying", "blocks"):
            self._run_block(range(start, min(start + length, end)))

    def _run_block(self, ticks: range) -> None:
        values = np.full((len(ticks), len(self._tracks)), np.nan)
        times = np.zeros(values.shape)
        overlaps = [_overlap(track, ticks) for track in self._tracks]
        for index, (track, (cells, rows)) in enumerate(zip(self._tracks, overlaps, strict=True)):
            values[rows, index] = track.series.values[cells]
            times[rows, index] = track.series.times[cells]
        outcomes = b"".join(map(self._run_tick, ticks, values, times))
        table = np.frombuffer(outcomes, np.uint8).reshape(values.shape)
        for index, (track, (cells, rows)) in enumerate(zip(self._tracks, overlaps, strict=True)):
            track.polled[cells] = table[rows, index] != _SKIPPED
            track.stored[cells] = table[rows, index] == _STORED

    def _run_tick(self, number: int, row: Floats, time_row: Floats) -> bytearray:
        tick = self._roster.begin(number)
        samplers, unread = self._samplers, self._unread
        values, times = row.tolist(), time_row.tolist()
        for index, carried in unread.items():
            if values[index] == values[index]:
                values[index] = unread[index] = carried + values[index]
        outcomes = bytearray(len(samplers))
        for index, cause in enumerate([sampler.due(tick) for sampler in samplers]):
            if cause is None:
                continue
            value = values[index]
            if value != value:
                samplers[index].missing(tick)
                continue
            stored = samplers[index].observe(tick, value, times[index], cause)
            outcomes[index] = _POLLED if stored is None else _STORED
            if index in unread:
                unread[index] = 0.0
        return outcomes


def _overlap(track: Track, ticks: range) -> tuple[slice, slice]:
    """The track's played cells that fall in these ticks, and the rows that they fall on."""
    first = max(track.series.first + track.start, ticks.start)
    end = max(min(track.series.end, ticks.stop), first)
    offset = track.series.first
    return slice(first - offset, end - offset), slice(first - ticks.start, end - ticks.start)
