"""Rows in any order, sorted a piece at a time into runs of one series."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.compute.jit import compiled
from analytics.compute.scratch import using
from analytics.history._dialect import CellError, Dialect, Notify
from analytics.history._files.collector import granularities, kind_labels, required_labels
from analytics.history._files.inference.cells import Labels
from analytics.history._files.inference.columns import LABEL_SET, listed
from analytics.history._files.inference.numbers import parse_values
from analytics.history._files.inference.timestamps import UNKNOWN, parse_timestamps
from analytics.history._streaming.pieces import ROWS_AT_ONCE, SAMPLE, Piece
from analytics.history._streaming.spill import (
    SLOTS,
    Spill,
    SpillRange,
    narrowed,
    new_file,
    slot_of,
)
from ceilometer_tiered.files import FileError

_SECONDS = pa.timestamp("s", "UTC")


@dataclass
class Sorted:
    """Some pieces' runs, with what there is to say of their rows and the first file that did."""

    spills: list[Spill] = field(default_factory=list)
    notices: dict[str, Path] = field(default_factory=dict)
    # Each meter and unit that came together.
    units: dict[tuple[str, str], Path] = field(default_factory=dict)
    empty: int = 0
    # The notices that have been given already.
    said: set[str] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class _Rows:
    times: Ints
    values: Floats
    labels: dict[str, Labels]


class RunWriter:
    """Sorts rows into temporary files, a few million at a time."""

    def __init__(self, folder: Path) -> None:
        self.empty = 0
        self._folder = folder
        self._spills: list[Spill] = []
        self._pending: list[_Rows] = []
        self._count = 0

    def add(self, rows: _Rows) -> None:
        self.empty += int(np.count_nonzero(np.isnan(rows.values)))
        self._pending.append(rows)
        self._count += len(rows.times)
        if self._count >= ROWS_AT_ONCE:
            self.finish()

    def finish(self) -> list[Spill]:
        if self._count:
            self._spills.append(_write_runs(self._folder, _runs(_joined(self._pending))))
        self._pending, self._count = [], 0
        return self._spills


def sort_pieces(folder: Path, dialect: Dialect, pieces: Sequence[Piece]) -> Sorted:
    outcome, writer = Sorted(), RunWriter(folder)
    for piece in pieces:
        for rows in _read(piece, dialect, outcome):
            writer.add(rows)
    return replace(outcome, spills=writer.finish(), empty=writer.empty)


def parse_rows(columns: Mapping[str, pa.Array], dialect: Dialect, notify: Notify) -> _Rows:
    times = parse_timestamps(columns["timestamp"], dialect, notify)
    values, _ = parse_values(columns["value"], dialect)
    labels = {name: _labels(name, columns) for name in columns if name not in SAMPLE}
    if "granularity" in columns:
        # Parsed here, where a bad cell still has its row and its file's decimal mark.
        labels["granularity"] = Labels.of(pa.array(granularities(columns["granularity"], dialect)))
    return _Rows(times, values, labels)


def read_runs(stretches: Sequence[SpillRange]) -> dict[str, pa.Array]:
    """Each run's labels, the timestamp of its newest sample, and lists of `times` and `values`."""
    tables = []
    for stretch in stretches:
        with using(stretch.path.parent), pa.memory_map(str(stretch.path)) as file:
            whole = pa.ipc.open_file(file).read_all()
            # Taking copies, so the file's pages do not stay in this process's memory.
            tables.append(whole.take(np.arange(stretch.start, stretch.end)))
    runs = pa.concat_tables(tables, promote_options="permissive")
    return {name: runs[name].combine_chunks() for name in runs.column_names}


def _read(piece: Piece, dialect: Dialect, outcome: Sorted) -> Iterator[_Rows]:
    def notify(notice: str) -> None:
        outcome.notices.setdefault(notice, piece.path)

    if piece.unread:
        notify(f"these columns are not read: {listed(piece.unread)}")
    row = piece.first_row
    try:
        for batch in piece.batches():
            rows = parse_rows(batch, dialect, notify)
            if units := rows.labels.pop("unit", None):
                for pair in _pairs(rows.labels["meter"], units, ~np.isnan(rows.values)):
                    outcome.units.setdefault(pair, piece.path)
            yield rows
            row += len(rows.times)
    except CellError as error:
        cause = f"row {row + error.row + 1}: {error.cause}"
        raise FileError(piece.path, None, cause, error.remedy) from None
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        cause = f"cannot be read as Parquet history: {str(error).strip().rstrip('.')}"
        remedy = "Check the columns' types, and that any Dask worker can see the file"
        raise FileError(piece.path, None, cause, remedy) from None


def _pairs(one: Labels, other: Labels, counted: Mask) -> Iterator[tuple[str, str]]:
    for pair in pa.array((one.codes * len(other.names) + other.codes)[counted]).unique():
        first, second = divmod(pair.as_py(), len(other.names))
        yield one.names[first], other.names[second]


def _joined(parts: Sequence[_Rows]) -> _Rows:
    def column(name: str) -> Labels:
        known = {"": 0}
        codes, at = np.zeros(len(times), np.int64), 0
        for part in parts:
            if labels := part.labels.get(name):
                renamed = np.array([known.setdefault(each, len(known)) for each in labels.names])
                renamed.take(labels.codes, out=codes[at : at + len(part.times)], mode="clip")
            at += len(part.times)
        return Labels(list(known), codes)

    times = np.concatenate([part.times for part in parts])
    values = np.concatenate([part.values for part in parts])
    names = dict.fromkeys(name for part in parts for name in part.labels)
    return _Rows(times, values, {name: column(name) for name in names})


def _runs(rows: _Rows) -> dict[str, pa.Array]:
    """A row for each run of samples that have the same labels, in the order of slots."""
    times, values, labels = rows.times, rows.values, rows.labels
    resources, meters = labels["resource_id"], labels["meter"]
    slots = np.array([slot_of(name) for name in resources.names])
    ranks = np.argsort(np.argsort(slots, kind="stable"))
    order = np.flatnonzero(~np.isnan(values) & (times != UNKNOWN))
    for name in (LABEL_SET, "granularity"):
        if within := labels.get(name):
            order = _sorted_by(order, within.codes, np.arange(len(within.names)))
    order = _sorted_by(order, meters.codes, np.arange(len(meters.names)))
    order = _sorted_by(order, resources.codes, ranks)
    begins = np.zeros(len(order), bool)
    for each in labels.values():
        _mark_changes(order, each.codes, begins)
    starts = np.flatnonzero(begins)
    offsets = pa.array(np.append(starts, len(order)), pa.int32())
    runs = {
        name: pa.array(each.names, pa.string()).take(each.codes[order[starts]])
        for name, each in labels.items()
    }
    times = times[order]
    return runs | {
        "timestamp": pa.array(np.maximum.reduceat(times, starts), _SECONDS),
        "times": pa.ListArray.from_arrays(offsets, pa.array(times)),
        "values": pa.ListArray.from_arrays(offsets, pa.array(narrowed(values[order]))),
        "slot": pa.array(slots[resources.codes[order[starts]]]),
    }


def _labels(name: str, batch: Mapping[str, pa.Array]) -> Labels:
    if name in ("resource_id", "meter"):
        return required_labels(batch, name)
    return kind_labels(batch[name]) if name == "type" else Labels.of(batch[name])


def _write_runs(folder: Path, runs: Mapping[str, pa.Array]) -> Spill:
    table, path = pa.table(runs).drop_columns("slot"), new_file(folder)
    with using(folder), pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table)
    offsets = np.searchsorted(runs["slot"].to_numpy(), np.arange(SLOTS + 1))
    return Spill(path, offsets, np.diff(runs["values"].offsets.to_numpy()[offsets]))


@compiled()
def _sorted_by(rows: Ints, codes: Ints, ranks: Ints) -> Ints:
    """The rows by the rank of their codes. A counting sort, which is stable."""
    places = np.zeros(len(ranks) + 1, np.int64)
    for row in rows:
        places[ranks[codes[row]] + 1] += 1
    places = np.cumsum(places)
    ordered = np.empty_like(rows)
    for row in rows:
        rank = ranks[codes[row]]
        ordered[places[rank]] = row
        places[rank] += 1
    return ordered


@compiled()
def _mark_changes(rows: Ints, codes: Ints, marks: Mask) -> None:
    before = -1
    for place, row in enumerate(rows):
        marks[place] |= codes[row] != before
        before = codes[row]
