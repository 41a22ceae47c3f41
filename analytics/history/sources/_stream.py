"""Any history as shards, by way of temporary files where it may not fit in memory."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from analytics.compute.parallel import Runner, in_threads
from analytics.compute.scratch import using
from analytics.history._dialect import Dialect
from analytics.history._files.reader import files_at
from analytics.history._servers.request import Request
from analytics.history._streaming.gathering import spill_files
from analytics.history._streaming.pieces import Piece, pieces_of
from analytics.history._streaming.spill import (
    Spill,
    SpillRange,
    divide,
    read_series,
    write_series,
)
from analytics.history.series import History, Shards, as_shards, between
from analytics.history.sources._open import HistorySource, join_parts
from ceilometer_tiered.core import Facts, SeriesKey

Amend = Callable[[History], History]

_MOST_ROWS_READ_WHOLE = 8_000_000
_FEWEST_BYTES_A_ROW = 8
_SAMPLES_A_SHARD = 2_000_000
_SAMPLES_AMENDED_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Workspace:
    """Who does the jobs, and the folder in which they can all keep temporary files."""

    run: Runner = in_threads
    scratch: Path | None = None


@contextmanager
def stream_history(
    source: HistorySource,
    start: int | None,
    end: int | None,
    place: Workspace | None = None,
    amend: Amend | None = None,
    wanted: Callable[[Facts], bool] | None = None,
) -> Iterator[Shards]:
    """What `source.read` would give. `amend` is called once on each of a few large parts.

    `wanted` may be asked about a series more than once, and from any thread.
    """
    place = place or Workspace()
    source = replace(source, files=[file for path in source.files for file in files_at(path)])
    pieces, others = _pieces(source)
    rows = sum(piece.rows for piece in pieces) + sum(map(_likely_rows, others))
    big = rows > _MOST_ROWS_READ_WHOLE
    if not (big or source.is_remote) and place.run is in_threads:
        history = source.read(start, end, wanted)
        yield as_shards(amend(history) if amend else history)
        return
    request = Request(start, end, int(time.time()), source.meters, wanted, source.granularity)
    parent = (place.scratch or Path(gettempdir())).absolute()
    with using(parent / "tierctl"):
        scratch = TemporaryDirectory(prefix="tierctl-", dir=parent, ignore_cleanup_errors=True)
    with scratch:
        folder = Path(scratch.name)
        spills = []
        if big or (pieces and not others):
            spills += spill_files(pieces, others, source.dialect or Dialect(), folder, place.run)
        elif source.files:
            spills.append(write_series(folder, replace(source, servers=()).read(start, end)))
        spills += _spill_servers(source, request, folder)
        if amend or source.is_remote:
            spills = _rewritten(spills, request, folder, amend)
        groups = divide(spills, _SAMPLES_A_SHARD)
        yield Shards([partial(_load, request, group) for group in groups], place.run, parent)


def _pieces(source: HistorySource) -> tuple[list[Piece], Sequence[Path]]:
    """The pieces of the files that can be read so, and the other files."""
    dialect = source.dialect or Dialect()
    if dialect.columns:
        return [], source.files
    found = [(file, pieces_of(file, dialect)) for file in source.files]
    others = [file for file, pieces in found if pieces is None]
    return [piece for _, pieces in found for piece in pieces or ()], others


def _likely_rows(path: Path) -> int:
    """From the size alone, and on the high side."""
    size = path.stat().st_size if path.is_file() else 0
    is_packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".parquet", ".pq")
    return size if is_packed else size // _FEWEST_BYTES_A_ROW


def _spill_servers(source: HistorySource, request: Request, folder: Path) -> list[Spill]:
    start, end = request.span
    if not source.servers or start >= end:
        return []
    # The clients are imported late, so that reading files does not wait for them.
    from analytics.history._streaming.servers import spill_server

    return [each for at in source.servers for each in spill_server(at, source, request, folder)]


def _rewritten(
    spills: list[Spill], request: Request, folder: Path, amend: Amend | None
) -> list[Spill]:
    """Each series joined and amended once, and not in each of learning's passes."""
    parts = (_load(request, group) for group in divide(spills, _SAMPLES_AMENDED_AT_ONCE))
    whole = [write_series(folder, amend(part) if amend else part) for part in parts]
    for spill in spills:
        spill.path.unlink()
    return whole


def _load(request: Request, stretches: list[SpillRange]) -> History:
    found: dict[SeriesKey, History] = defaultdict(list)
    for stretch in stretches:
        history = [series for series in read_series(stretch) if request.takes(series.facts)]
        if request.start is not None or request.end is not None:
            history = between(history, request.start, request.end)
        for series in history:
            found[series.key].append(series)
    return [join_parts(parts) for parts in found.values()]
