"""Parquet rows in any order, sorted a piece at a time into runs of one series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics._arrays import Ints, Mask
from analytics._compiled import compiled
from analytics.history._cells import Labels
from analytics.history._collector import _kind_labels, _required
from analytics.history._columns import listed
from analytics.history._dialect import CellError, Dialect
from analytics.history._numbers import parse_values
from analytics.history._stream_pieces import SAMPLE, Piece
from analytics.history._stream_spill import (
    SLOTS,
    Spill,
    Stretch,
    narrowed,
    new_file,
    slot_of,
    using,
)
from analytics.history._timestamps import UNKNOWN, parse_timestamps
from ceilometer_tiered._files.text import FileError

_SECONDS = pa.timestamp("s", "UTC")


@dataclass(frozen=True)
class Sorted:
    """A piece's runs, with what there is to say of its rows."""

    spills: list[Spill]
    notices: list[str]
    # Each meter and unit that came together.
    units: list[tuple[str, str]]
    empty: int = 0


def sort_piece(folder: Path, dialect: Dialect, piece: Piece) -> Sorted:
    spills, empty, row = [], 0, piece.first_row
    units: list[tuple[str, str]] = []
    notices = [f"these columns are not read: {listed(piece.unread)}"] if piece.unread else []
    try:
        for batch in piece.batches():
            runs = _runs(batch, dialect, notices)
            empty += len(batch["value"]) - len(runs["values"].values)
            spills.append(_write_runs(folder, runs))
            if "unit" in batch:
                pairs = pa.table(runs).group_by(["meter", "unit"], use_threads=False).aggregate([])
                units += zip(*pairs.to_pydict().values(), strict=True)
            row += len(batch["value"])
    except CellError as error:
        cause = f"row {row + error.row + 1}: {error.cause}"
        raise FileError(piece.path, None, cause, error.remedy) from None
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        cause = f"cannot be read as Parquet history: {str(error).strip().rstrip('.')}"
        remedy = "Check the columns' types, and that any Dask worker can see the file"
        raise FileError(piece.path, None, cause, remedy) from None
    return Sorted(spills, notices, units, empty)


def read_runs(stretches: Sequence[Stretch]) -> dict[str, pa.Array]:
    """Each run's labels, the timestamp of its newest sample, and lists of `times` and `values`."""
    tables = []
    for stretch in stretches:
        with using(stretch.path.parent), pa.memory_map(str(stretch.path)) as file:
            whole = pa.ipc.open_file(file).read_all()
            # Taking copies, so the file's pages do not stay in this process's memory.
            tables.append(whole.take(np.arange(stretch.start, stretch.end)))
    runs = pa.concat_tables(tables, promote_options="permissive")
    return {name: runs[name].combine_chunks() for name in runs.column_names}


def _runs(
    batch: Mapping[str, pa.Array], dialect: Dialect, notices: list[str]
) -> dict[str, pa.Array]:
    """A row for each run of samples that have the same labels, in the order of slots."""
    times = parse_timestamps(batch["timestamp"], dialect, notices.append)
    values, _ = parse_values(batch["value"], dialect)
    labels = {name: _labels(name, batch) for name in batch if name not in SAMPLE}
    resources, meters = labels["resource_id"], labels["meter"]
    slots = np.array([slot_of(name) for name in resources.names])
    ranks = np.argsort(np.argsort(slots, kind="stable"))
    order = np.flatnonzero(~np.isnan(values) & (times != UNKNOWN))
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
        return _required(batch, name)
    return _kind_labels(batch[name]) if name == "type" else Labels.of(batch[name])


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
