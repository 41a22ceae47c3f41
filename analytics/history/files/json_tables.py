"""JSON documents as tables: one for each shape of run."""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from analytics.history.files.columns import KEY, METADATA, POSITION, squeezed
from analytics.history.files.content import Block, Content, NotHistoryError
from analytics.history.files.documents import Document, documents_in, json_blocks
from analytics.history.files.json_runs import Run, is_record, runs_in
from analytics.history.files.table import (
    MOST_COLUMNS,
    TIMES,
    Place,
    Table,
    arrow_copy,
    at_lines,
    cell_type,
    column_of,
    repeated,
)
from analytics.history.files.values import ROUNDED_FROM
from ceilometer_tiered.core import FieldError, Location, flatten_metadata

_FLAT = (pa.string(), pa.int64(), pa.float64(), pa.null())
# Keys that wrap a table without naming it.
_WRAPPERS = {
    "", "aggregated", "body", "data", "datapoints", "dps", "elements", "frames", "gauge", "history",
    "items", "mean", "measurements", "measures", "metricdataresults", "metrics", "pointlist",
    "points", "records", "resourcemetrics", "resources", "result", "results", "rows", "samples",
    "scopemetrics", "series", "timeseries", "value", "values",
}  # fmt: skip
# On the bus, some of these start with 'counter_'.
_SAMPLE_KEYS = ("timestamp", "resource_id", "name", "volume", "type", "unit", "project_id")
_SAMPLE_ROLES = ("timestamp", "resource_id", "meter", "value", *_SAMPLE_KEYS[4:])
_PLAIN = 'Give records like {"timestamp": ..., "resource_id": ..., "meter": ..., "value": ...}'


def json_tables(content: Content) -> Iterator[Table]:
    # How many runs have had the same keys, in all blocks.
    positions: Counter[str] = Counter()
    try:
        for block in json_blocks(content):
            flat = _flat_lines(block) if block.above or not block.is_last else None
            yield from [flat] if flat else _tables(content, block, positions)
    except RecursionError:
        raise content.error("is nested too deeply", "Flatten it") from None


def _tables(content: Content, block: Block, positions: Counter[str]) -> Iterator[Table]:
    samples, others, has_events = _Samples(), [], False
    for document in documents_in(content, block):
        if isinstance(document.value, dict) and {"event_type", "traits"} <= document.value.keys():
            content.notify("events are not samples, and are left out")
            has_events = True
        elif _is_sample(document.value):
            samples.add(document)
        else:
            others.append(document)
    values = [document.value for document in others]

    def place(at: Location) -> Place:
        return others[int(at[0]) if at else 0].place(at[1:])

    try:
        if samples.lines and others and not any(map(is_record, values)):
            raise FieldError((), "is not a sample", "Mend or remove the line")
        is_one = len(values) == 1 and isinstance(values[0], list)
        runs = runs_in(values[0], (0,)) if is_one else runs_in(values, ())
    except FieldError as error:
        line, words = place(error.location)
        raise content.error(words + error.cause, error.remedy, line) from None
    if not (runs or samples.lines or has_events or block.above or values == [[]]):
        raise NotHistoryError(
            content.path, None, "is JSON in no shape that is read as history", _PLAIN
        )
    shapes = defaultdict(list)
    for run in runs:
        names = [key for key in run.at if isinstance(key, str) and cell_type(key) not in TIMES]
        run.keys[KEY] = json.dumps([name for name in names if squeezed(name) not in _WRAPPERS])
        # Neither a block of lines is a run of its own, nor a single point, as of one scrape.
        if run.at and run.columns and len(run.columns[0]) > 1:
            positions[said := repr(run.keys)] += 1
            run.keys[POSITION] = positions[said]
        shapes[tuple(run.headers), len(run.columns), tuple(run.keys)].append(run)
    yield from samples.tables()
    yield from (_as_table(alike, place) for alike in shapes.values() if alike[0].columns)


def _as_table(runs: Sequence[Run], place: Callable[[Location], Place]) -> Table:
    lengths = [len(run.columns[0]) for run in runs]
    starts = [0, *accumulate(lengths)]

    def place_of(row: int | None) -> Place:
        run = runs[index := bisect_right(starts, row or 0) - 1]
        return place((*run.at, *(() if row is None else run.rows[row - starts[index] :][:1])))

    parts = zip(*(run.columns for run in runs), strict=True)
    columns = [column_of(list(chain.from_iterable(each))) for each in parts]
    keys = {key: repeated([run.keys[key] for run in runs], lengths) for key in runs[0].keys}
    return Table(runs[0].headers, columns, place_of, keys)


def _flat_lines(block: Block) -> Table | None:
    """A block of a long file, if it is flat records, which Arrow reads many times faster."""
    try:
        first = json.loads(block.data[: block.data.find(b"\n")])
        if not is_record(first) or _is_sample(first):
            return None
        # Left to itself, Arrow would parse times and forget whether they had a zone.
        texts = pa.schema({key: pa.string() for key in first if isinstance(first[key], str)})
        options = pyarrow.json.ParseOptions(explicit_schema=texts)
        table = pyarrow.json.read_json(arrow_copy(block.data), parse_options=options)
    except (pa.ArrowException, ValueError):
        return None
    sizes = (pc.max(pc.abs(each)).as_py() for each in table.columns if each.type == pa.float64())
    if not set(table.schema.types) <= set(_FLAT) or max(sizes, default=0) >= ROUNDED_FROM:
        return None

    def place(row: int | None) -> Place:
        lines = enumerate(block.data.split(b"\n"), block.above + 1)
        return next(islice((at for at, line in lines if line.strip()), row or 0, None), None), ""

    headers = list(dict.fromkeys([*first, *table.column_names]))
    return Table(headers, [table[header].combine_chunks() for header in headers], place)


def _is_sample(record: object) -> bool:
    keys = record.keys() if isinstance(record, dict) else set()
    return "resource_id" in keys and ("counter_volume" in keys or {"name", "volume"} <= keys)


class _Samples:
    """Ceilometer's samples. Metadata is most of a file, so only each series' newest is kept."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self._rows: list[list[Any]] = []
        self._newest: dict[tuple[str, str], tuple[str, int, object]] = {}

    def add(self, document: Document) -> None:
        record = document.value
        row = [
            record[key] if key in record else record.get(f"counter_{key}") for key in _SAMPLE_KEYS
        ]
        time, resource, meter, value = map(str, row[:4])
        if value not in ("None", "nan") and time >= self._newest.get((resource, meter), ("",))[0]:
            self._newest[resource, meter] = time, len(self._rows), record.get("resource_metadata")
        self._rows.append(row)
        self.lines.append(document.line)

    def tables(self) -> Iterator[Table]:
        # Tenants choose keys, so a table of them all could be as wide as it is long.
        alike = {tuple[str, ...](): dict(enumerate(self._rows))}
        for _, row, metadata in self._newest.values():
            if isinstance(metadata, dict) and (flat := flatten_metadata(metadata, METADATA)):
                keys = tuple(flat)[: MOST_COLUMNS - len(_SAMPLE_KEYS)]
                alike.setdefault(keys, {})[row] = [*self._rows[row], *map(flat.get, keys)]
        for keys, rows in alike.items():
            columns = [column_of(cells) for cells in zip(*rows.values(), strict=True)]
            yield Table(
                [*_SAMPLE_ROLES, *keys], columns, at_lines([self.lines[r] for r in rows]), utc=True
            )
