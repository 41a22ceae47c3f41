"""JSON, JSON Lines and the file publisher's lines as tables: one for each shape of run."""

import ast
import json
import re
import warnings
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from analytics.history.files.columns import KEY, METADATA, POSITION, squeezed
from analytics.history.files.content import LARGEST_DOCUMENT, Block, Content, NotHistoryError
from analytics.history.files.json_runs import Run, is_record, runs_in
from analytics.history.files.table import (
    MOST_COLUMNS,
    ROUNDED_FROM,
    TIMES,
    Table,
    arrow_copy,
    cell_type,
    column_of,
    repeated,
)
from analytics.history.request import Notify
from ceilometer_tiered.core import FieldError, Location, flatten_metadata
from ceilometer_tiered.files import FileError, json_line

_START = re.compile(rb"""\s*+(?:(?://|#|```).*+\s*+)*+(?:\{\s*(?:["}]|u?')|\[\s*[\[\]{"\d])""")
_PYTHON = re.compile(r"\{u?'")
_BETWEEN = re.compile(r"(?:[\s,\x1e]++|(?://|#|```).*+)*+")
_LONGEST_PRINTED = 1 << 20
_CUT_SHORT = "the last line is cut short, as in a file that is being written, and is left out"

_FLAT = (pa.string(), pa.int64(), pa.float64(), pa.null())
# Keys that wrap a table without naming it.
_WRAPPERS = {
    "", "aggregated", "body", "data", "datapoints", "dps", "elements", "frames", "gauge", "history",
    "items", "mean", "measurements", "measures", "metricdataresults", "metrics", "pointlist",
    "points", "records", "resourcemetrics", "resources", "result", "results", "rows", "samples",
    "scopemetrics", "series", "timeseries", "value", "values",
}  # fmt: skip
# Each role's key in a sample, and in the message that carries one on the bus.
_SAMPLE_KEYS = {
    "timestamp": ("timestamp", "timestamp"),
    "resource_id": ("resource_id", "resource_id"),
    "meter": ("name", "counter_name"),
    "value": ("volume", "counter_volume"),
    "type": ("type", "counter_type"),
    "unit": ("unit", "counter_unit"),
    "project_id": ("project_id", "project_id"),
}


class Document(NamedTuple):
    value: Any
    line: int
    # The text that it is in, and where it starts.
    text: str
    start: int

    def error(self, path: Path, at: Location, cause: str, remedy: str) -> FileError:
        line = self.line
        if at and not _PYTHON.match(self.text, self.start):
            line += json_line(self.text[self.start :], at) - 1
        # A whole document may be on one line.
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:40]}" for part in at)
        return FileError(path, line, f"at {place}, {cause}" if place else cause, remedy)


def is_json(data: bytes) -> bool:
    return bool(_START.match(data))


def json_blocks(content: Content) -> Iterator[Block]:
    """A block at a time if each line is a document, and else the whole."""
    with suppress(FileError):
        first = next(content.blocks())
        lines = [line for line in first.data[: 1 << 22].split(b"\n", 9)[:-1] if line[:1] in b"{[ "]
        if first.is_last or (lines and re.fullmatch(rb"\{.*\}[\s,]*", lines[0])):
            return iter([first]) if first.is_last else content.blocks()
    return iter([Block(content.text(LARGEST_DOCUMENT).encode())])


def documents_in(path: Path, block: Block, notify: Notify) -> Iterator[Document]:
    """JSON Lines, and what jq or a loop over curl prints, are many documents in one text."""
    text, decoder = block.data.decode(), json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, start, end = block.above + 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = (_printed if _PYTHON.match(text, start) else decoder.raw_decode)(
                text, start
            )
        except (json.JSONDecodeError, SyntaxError) as error:
            if (end or block.above) and text[start] == "{" and text.find("\n", start) < 0:
                notify(_CUT_SHORT)
                return
            cause = "is neither JSON nor a sample from Ceilometer's file publisher"
            if isinstance(error, json.JSONDecodeError):
                cause = f"not valid JSON: {error.msg}"
                if text.count("\n", start, error.pos) > 1 or error.colno > 1:
                    line = block.above + error.lineno
            raise FileError(path, line, cause, "Mend that line") from None
        except FieldError as error:
            raise FileError(path, line, error.cause, error.remedy) from None
        except ValueError:
            raise FileError(path, line, "holds a number too long to read", "Mend it") from None
        except RecursionError:
            raise FileError(path, line, "is nested too deeply", "Flatten it") from None
        yield Document(value, line, text, start)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise FieldError((), f"{key[:40]!r} is given twice in one object", "Keep one of the two")
    return mapping


def _printed(text: str, start: int) -> tuple[object, int]:
    """The line that starts here, and its end."""
    end = len(text) if (found := text.find("\n", start)) < 0 else found
    try:
        with warnings.catch_warnings(action="ignore"):
            line = text[start : min(end, start + _LONGEST_PRINTED)]
            return _literal(ast.parse(line, mode="eval").body), end
    except (ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        raise SyntaxError from None


def _literal(node: ast.expr | None) -> object:
    """A value as Python printed it. Nothing is run: what is no literal, such as nan, is text."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items):
            return list(map(_literal, items))
        case ast.Call(ast.Attribute(attr="datetime"), arguments):
            numbers: list[Any] = [
                each.value for each in arguments if isinstance(each, ast.Constant)
            ]
            return datetime(*numbers).isoformat()  # noqa: DTZ001
    return node and ast.unparse(node)


def json_tables(path: Path, blocks: Iterable[Block], notify: Notify) -> Iterator[Table]:
    # How many runs have had the same keys, in all blocks.
    positions: Counter[str] = Counter()
    for block in blocks:
        flat = _flat_lines(path, block) if block.above or not block.is_last else None
        try:
            tables = [flat] if flat else list(_tables(path, block, positions, notify))
        except RecursionError:
            raise FileError(path, None, "is nested too deeply", "Flatten it") from None
        yield from (replace(table, continued=not block.is_last) for table in tables)


def _tables(path: Path, block: Block, positions: Counter[str], notify: Notify) -> Iterator[Table]:
    samples, others, events = _Samples(path), [], 0
    for document in documents_in(path, block, notify):
        if isinstance(document.value, dict) and {"event_type", "traits"} <= document.value.keys():
            events += 1
        elif _is_sample(document.value):
            samples.add(document)
        else:
            others.append(document)
    if events:
        notify("events are not samples, and are left out")

    def error(at: Location, cause: str, remedy: str) -> FileError:
        return others[int(at[0]) if at else 0].error(path, at[1:], cause, remedy)

    values = [document.value for document in others]
    if samples.rows and others and not any(map(is_record, values)):
        raise error((), "is not a sample", "Mend or remove the line")
    yield from samples.tables()
    try:
        is_one = len(values) == 1 and isinstance(values[0], list)
        runs = runs_in(values[0], (0,)) if is_one else runs_in(values, ())
    except FieldError as failure:
        raise error(failure.location, failure.cause, failure.remedy) from None
    if not (runs or samples.rows or events or block.above or values == [[]]):
        remedy = (
            'Give records like {"timestamp": ..., "resource_id": ..., "meter": ..., "value": ...}'
        )
        raise NotHistoryError(path, None, "is JSON in no shape that is read as history", remedy)
    shapes = defaultdict(list)
    for run in runs:
        names = [key for key in run.at if isinstance(key, str) and cell_type(key) not in TIMES]
        run.keys[KEY] = json.dumps([name for name in names if squeezed(name) not in _WRAPPERS])
        # A single point, as in a file with a line for each scrape, is no run.
        if len(run.columns) and len(run.columns[0]) > 1:
            positions[said := repr(run.keys)] += 1
            run.keys[POSITION] = positions[said]
        shapes[tuple(run.headers), len(run.columns), tuple(run.keys)].append(run)
    yield from (_as_table(alike, error) for alike in shapes.values() if alike[0].columns)


def _as_table(runs: Sequence[Run], error: Callable[[Location, str, str], FileError]) -> Table:
    lengths = [len(run.columns[0]) for run in runs]
    starts = [0, *accumulate(lengths)]

    def error_at(row: int | None, cause: str, remedy: str) -> FileError:
        run = runs[index := bisect_right(starts, row or 0) - 1]
        within = () if row is None else run.rows[row - starts[index] :][:1]
        return error((*run.at, *within), cause, remedy)

    columns = zip(*(run.columns for run in runs), strict=True)
    return Table(
        runs[0].headers,
        [column_of(list(chain.from_iterable(parts))) for parts in columns],
        error_at,
        {key: repeated([run.keys[key] for run in runs], lengths) for key in runs[0].keys},
    )


def _flat_lines(path: Path, block: Block) -> Table | None:
    """A block of a long file, if it is flat records, which Arrow reads many times faster."""
    try:
        first = json.loads(block.data[: block.data.find(b"\n")])
        if not is_record(first) or _is_sample(first):
            return None
        # Left to itself, Arrow would parse times and forget whether they had a zone.
        texts = pa.schema({key: pa.string() for key in first if isinstance(first[key], str)})
        options = pyarrow.json.ParseOptions(explicit_schema=texts)
        table = pyarrow.json.read_json(arrow_copy(block.data), parse_options=options)
    except (pa.ArrowException, ValueError, RecursionError):
        return None
    for column in table.columns:
        is_float = column.type == pa.float64()
        if column.type not in _FLAT or (
            is_float and pc.max(pc.abs(column)).as_py() >= ROUNDED_FROM
        ):
            return None

    def error(row: int | None, cause: str, remedy: str) -> FileError:
        lines = enumerate(block.data.split(b"\n"), block.above + 1)
        filled = (number for number, line in lines if line.strip())
        return FileError(path, next(islice(filled, row or 0, None), None), cause, remedy)

    headers = list(dict.fromkeys([*first, *table.column_names]))
    return Table(headers, [table[header].combine_chunks() for header in headers], error)


def _is_sample(record: object) -> bool:
    return (
        isinstance(record, dict)
        and "resource_id" in record
        and ("counter_volume" in record or ("name" in record and "volume" in record))
    )


class _Samples:
    """Ceilometer's samples. Metadata is most of a file, so only each series' newest is kept."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: list[int] = []
        self.rows: list[list[Any]] = []
        self._newest: dict[tuple[str, str], tuple[str, int, object]] = {}

    def add(self, document: Document) -> None:
        record = document.value
        row = [record.get(key, record.get(other)) for key, other in _SAMPLE_KEYS.values()]
        time, resource, meter, value = map(str, row[:4])
        if value not in ("None", "nan") and time >= self._newest.get((resource, meter), ("",))[0]:
            self._newest[resource, meter] = time, len(self.rows), record.get("resource_metadata")
        self.rows.append(row)
        self._lines.append(document.line)

    def tables(self) -> Iterator[Table]:
        # Tenants choose keys, so a table of them all could be as wide as it is long.
        alike: dict[tuple[str, ...], dict[int, list[Any]]] = defaultdict(dict)
        alike[()] = dict(enumerate(self.rows))
        for _, row, metadata in self._newest.values():
            if isinstance(metadata, dict) and (flat := flatten_metadata(metadata, METADATA)):
                keys = tuple(flat)[: MOST_COLUMNS - len(_SAMPLE_KEYS)]
                alike[keys][row] = [*self.rows[row], *map(flat.get, keys)]
        for keys, rows in alike.items():
            columns = [column_of(cells) for cells in zip(*rows.values(), strict=True)]
            yield Table([*_SAMPLE_KEYS, *keys], columns, partial(self._error, list(rows)), utc=True)

    def _error(self, rows: list[int], row: int | None, cause: str, remedy: str) -> FileError:
        return FileError(self._path, self._lines[rows[row or 0]], cause, remedy)
