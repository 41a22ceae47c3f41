"""Files too big for memory: sort each part by owner, then gather each owner from all parts.

The series, errors and warnings are those of the whole-file reader. What that decides for the fleet
as a whole (units, kinds, clashes) is decided here once, from what the jobs report.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.compute.parallel import Runner
from analytics.history._dialect import CellError, Dialect
from analytics.history._files.collector import (
    ONLY_THE_FINEST,
    Collector,
    assemble,
    guess_kinds,
    report_clashes,
    report_idle_assumptions,
    report_lookalikes,
    require_short,
)
from analytics.history._files.reader import no_samples_in
from analytics.history._streaming.files import sort_files
from analytics.history._streaming.pieces import Piece, bundled
from analytics.history._streaming.rows import Sorted, read_runs, sort_pieces
from analytics.history._streaming.spill import Spill, SpillRange, divide, read_series, write_series
from analytics.history.series import History
from ceilometer_tiered.core import Kind, SeriesKey, TieredError
from ceilometer_tiered.files import FileError

LOG = logging.getLogger(__name__)

_ROWS_GATHERED_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class _Gathered:
    spill: Spill
    stated: dict[SeriesKey, Kind]
    untyped: set[SeriesKey]
    clashes: list[tuple[SeriesKey, int, int]]
    left_out_coarse: bool


def spill_files(
    pieces: Sequence[Piece], others: Sequence[Path], dialect: Dialect, folder: Path, run: Runner
) -> list[Spill]:
    """`pieces` of Parquet are read side by side, and the `others` one after another."""
    outcomes = [sort_files(others, dialect, folder)]
    outcomes += run(partial(sort_pieces, folder, dialect), bundled(pieces), "reading")
    said = _remark(outcomes, dialect)
    runs = [spill for outcome in outcomes for spill in outcome.spills]
    groups = divide(runs, _ROWS_GATHERED_AT_ONCE)
    if not groups:
        raise no_samples_in(list(dict.fromkeys([*(piece.path for piece in pieces), *others])))
    gathered = list(run(partial(_gather, folder, dialect, said), groups, "gathering series"))
    for spill in runs:
        spill.path.unlink()
    if any(each.left_out_coarse for each in gathered):
        LOG.warning(ONLY_THE_FINEST)
    keys = [key for each in gathered for key in (*each.stated, *each.untyped)]
    report_lookalikes({key.resource_id for key in keys})
    report_lookalikes({key.meter for key in keys})
    clashes = sorted(clash for each in gathered for clash in each.clashes)
    report_clashes(clashes, sum(int(each.spill.samples.sum()) for each in gathered))
    kinds = _fleet_kinds(gathered, dialect)
    return [replace(each.spill, kinds=kinds) for each in gathered]


def _remark(outcomes: Sequence[Sorted], dialect: Dialect) -> set[str]:
    """Warn of what was odd in the rows, and give the notices so that none is repeated."""
    # It is shown one row for each meter and unit, so that it can object to a mixture.
    witness, shown = Collector(dialect), set()
    sample = {"timestamp": pa.array([1 << 30]), "value": pa.array([0])}
    for outcome in outcomes:
        witness.notices |= outcome.said
        for notice, path in outcome.notices.items():
            witness.notify(path, notice)
        for (meter, unit), path in outcome.units.items():
            if (meter, unit) in shown:
                continue
            shown.add((meter, unit))
            labels = {"resource_id": meter, "meter": meter, "unit": unit}
            try:
                witness.add(path, sample | {role: pa.array([x]) for role, x in labels.items()})
            except CellError as error:
                raise FileError(path, None, error.cause, error.remedy) from None
    if empty := sum(outcome.empty for outcome in outcomes):
        LOG.warning("rows with no value count as gaps: %d", empty)
    return witness.notices


def _gather(
    folder: Path, dialect: Dialect, said: set[str], stretches: list[SpillRange]
) -> _Gathered:
    runs = read_runs(stretches)
    times, values = runs.pop("times"), runs.pop("values")
    collector = Collector(dialect)
    collector.notices.update(said)
    history: History = []
    clashes: list[tuple[SeriesKey, int, int]] = []
    try:
        # One row for each run is enough to settle a series' kind, project and metadata. Its value
        # is the run's number, by which the samples are then found.
        for table in _by_granularity(pa.table(runs | {"value": np.arange(len(times))})):
            collector.add(
                folder, {name: table[name].combine_chunks() for name in table.column_names}
            )
        for key, parts in collector.parts.items():
            numbers = [pa.array(each.astype(np.int64)) for each in parts.values]
            parts.times, parts.values = [], []
            for each in numbers:
                parts.times.append(times.take(each).values.to_numpy())
                parts.values.append(values.take(each).values.to_numpy().astype(np.float64))
                require_short(key, parts, np.arange(len(parts.times[-1])))
            history.append(assemble(key, parts, clashes))
            parts.times, parts.values = [], []
    except CellError as error:
        raise TieredError(error.cause, error.remedy) from None
    stated = {key: parts.kind for key, parts in collector.parts.items() if parts.kind}
    untyped = collector.parts.keys() - stated.keys()
    spill = write_series(folder, history, untyped)
    return _Gathered(spill, stated, untyped, clashes, bool(collector.coarse))


def _by_granularity(runs: pa.Table) -> list[pa.Table]:
    """The runs from files that state no granularity, and those from files that do."""
    if "granularity" not in runs.column_names:
        return [runs]
    is_stated = pc.not_equal(runs["granularity"].fill_null(""), "")
    parts = runs.filter(pc.invert(is_stated)).drop_columns("granularity"), runs.filter(is_stated)
    return [part for part in parts if len(part)]


def _fleet_kinds(gathered: Sequence[_Gathered], dialect: Dialect) -> dict[str, Kind]:
    stated = {
        key.meter: kind for key, kind in sorted(i for g in gathered for i in g.stated.items())
    }
    report_idle_assumptions(dialect, stated)
    doubtful = [each.spill for each in gathered if any(k.meter not in stated for k in each.untyped)]
    unknown = (
        series
        for stretches in divide(doubtful, _ROWS_GATHERED_AT_ONCE)
        for stretch in stretches
        for series in read_series(stretch)
        if series.key.meter not in stated
    )
    # It goes through the series once, so they need not all be held.
    return stated | guess_kinds(unknown)
