"""Tables of any layout, parsed into runs of points that have one origin each."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.common.arrays import Ints
from analytics.common.parallel import progress
from analytics.history.files.columns import is_attribute, squeezed
from analytics.history.files.content import NotHistoryError, opened
from analytics.history.files.folders import File
from analytics.history.files.forms import tables_in
from analytics.history.files.layout import ColumnSearch, Layout
from analytics.history.files.origins import HEADER, WRITTEN_UNIT, Origin, Surroundings, origin_of
from analytics.history.files.table import (
    MOST_COLUMNS,
    Table,
    Texts,
    column_of,
    decimal_marks_in,
    is_text,
    parse_values,
    repeated,
)
from analytics.history.files.times import UNKNOWN, date_orders_in, parse_times
from analytics.history.request import CellError, Dialect, Notify
from analytics.history.spill import Rows, Spill
from ceilometer_tiered.core import Kind, SeriesKey, TieredError

LOG = logging.getLogger(__name__)

_MOST_BLOCKS_WAITING = 64


class _Stack(NamedTuple):
    """A table with a row for each value. A wide table's columns come one after another."""

    rows: Rows
    roles: dict[str, Texts]
    labels: dict[str, Texts]


class Intake:
    """Origins are numbered as they are met, and their points go to the spill by that number."""

    def __init__(self, dialect: Dialect, spill: Spill, *, one_unit: bool) -> None:
        self.dialect, self.spill = dialect, spill
        self.numbers: dict[Origin, int] = {}
        # By number: the first and the last file of each, and the time and text of each newest
        # attribute, since projects and metadata can change.
        self.files: list[tuple[Path, Path]] = []
        self.attributes: list[dict[str, tuple[int, str]]] = []
        self.headers: set[str] = set()
        self.keys: set[str] = set()
        # The headers of wide tables that were taken for meters because they hold numbers.
        self.guessed_meters: set[str] = set()
        self.gaps = 0
        self._one_unit = one_unit
        self._units: dict[str, tuple[str, Path]] = {}
        self._kinds: dict[SeriesKey, Kind] = {}
        self._notices: set[str] = set()

    def notify(self, path: Path, notice: str) -> None:
        """Warn once only, since a folder may hold thousands of files that are alike."""
        if notice not in self._notices:
            self._notices.add(notice)
            LOG.warning("%s: %s", path, notice)

    def read(self, files: Sequence[File]) -> None:
        for file in progress(files, "reading", "files"):
            try:
                with opened(file.path) as content:
                    tables = tables_in(content, self.dialect, partial(self.notify, file.path))
                    rows = self._add_all(file, progress(tables, "reading", "blocks"))
            except NotHistoryError as error:
                if file.folder is None:
                    raise
                LOG.warning("%s, and is left out", error.cause)
            else:
                if not rows and file.is_one_of_many:
                    LOG.warning("%s has no rows", file.path)

    def _add_all(self, file: File, tables: Iterable[Table]) -> int:
        rows, notify = 0, partial(self.notify, file.path)
        # The number of each distinct row of labels. A long table has the same in every block.
        known: dict[Layout, dict[tuple[str, ...], int]] = defaultdict(dict)
        for table, layout, dialect in _settled(self._laid_out(file, tables), self.dialect):
            context = Surroundings(file, table.sheet, layout, dialect, notify)
            try:
                self._add(_stacked(table, layout, dialect, notify), context, known[layout])
            except CellError as error:
                column, row = divmod(error.row, len(table))
                about_cell = layout.across and error.cause.startswith("the value")
                place = f"under {layout.headers[layout.values[column]][:40]!r}, " * bool(about_cell)
                raise table.error(row, place + error.cause, error.remedy) from None
            except (pa.ArrowException, UnicodeError) as error:
                cause = f"cannot be read as history: {str(error).strip().rstrip('.')}"
                raise table.error(None, cause, "Check the columns' types") from None
            rows += len(table)
        return rows

    def _laid_out(self, file: File, tables: Iterable[Table]) -> Iterator[tuple[Table, Layout]]:
        """A long table's first block settles which column is which."""
        layouts: dict[tuple[object, ...], Layout] = {}
        for table in filter(len, tables):
            if len(table.columns) > MOST_COLUMNS:
                cause = f"has over {MOST_COLUMNS:,} columns"
                raise table.error(None, cause, "Split it, or give one row for each sample")
            partitions = {k: repeated([text], len(table)) for k, text in file.partitions.items()}
            table = replace(table, keys={**partitions, **table.keys})
            shape = table.sheet, len(table.columns), *table.headers, *table.keys
            if shape not in layouts:
                try:
                    search = ColumnSearch(table, self.dialect, partial(self.notify, file.path))
                    layout = layouts[shape] = search.layout()
                except TieredError as error:
                    raise table.error(None, error.cause, error.remedy) from None
                self.headers.update(layout.headers)
                if len(layout.values) > 1 and "value" not in dict(self.dialect.columns):
                    self.guessed_meters.update(layout.headers[index] for index in layout.values)
                self.keys.update(table.keys)
            yield table, layouts[shape]

    def _add(self, stack: _Stack, context: Surroundings, known: dict[tuple[str, ...], int]) -> None:
        is_gap = np.isnan(stack.rows.values)
        self.gaps += int(np.count_nonzero(is_gap))
        filled = np.flatnonzero(~is_gap & (stack.rows.times != UNKNOWN))
        kept = filled if len(filled) < len(is_gap) else slice(None)
        roles = {role: texts for role, texts in stack.roles.items() if not is_attribute(role)}
        columns = [*roles.values(), *stack.labels.values()]
        codes, firsts = _distinct(columns, kept, len(filled))
        numbers = np.zeros(len(firsts), np.int64)
        firsts = np.sort(firsts[firsts < len(filled)])
        # Only distinct rows are seen by Python.
        distinct = zip(firsts, *(texts.at(filled[firsts]) for texts in columns), strict=True)
        found = []
        for first, *row in distinct:
            cells = tuple(row)
            if cells not in known:
                said = dict(zip(roles, cells, strict=False))
                labels = dict(zip(stack.labels, cells[len(roles) :], strict=True))
                try:
                    known[cells] = self._number(origin_of(said, labels, context), context.file.path)
                except TieredError as error:
                    raise CellError(int(filled[first]), error.cause, error.remedy) from None
            found.append(known[cells])
        numbers[codes[firsts]] = found
        self.spill.file(numbers[codes], stack.rows.at(kept))
        if attributes := stack.roles.keys() - roles.keys():
            order = np.argsort(stack.rows.times[kept], kind="stable")
            for role in attributes:
                self._note_newest(role, stack, filled[order], codes[order], numbers)

    def _note_newest(
        self, role: str, stack: _Stack, rows: Ints, codes: Ints, numbers: Ints
    ) -> None:
        """`rows` are in the order of time, and `codes` has the index of each one's number."""
        texts, newest = stack.roles[role], np.full(len(numbers), -1)
        is_filled = np.array(list(map(bool, texts.names)))[texts.codes[rows]]
        newest[codes[is_filled]] = rows[is_filled]
        numbers, newest = numbers[newest >= 0], newest[newest >= 0]
        seen = zip(stack.rows.times[newest].tolist(), texts.at(newest), strict=True)
        for number, each in zip(numbers.tolist(), seen, strict=True):
            self.attributes[number][role] = max(self.attributes[number].get(role, each), each)

    def _number(self, origin: Origin, path: Path) -> int:
        if (number := self.numbers.get(origin)) is not None:
            self.files[number] = self.files[number][0], path
            return number
        key = SeriesKey(origin.resource, origin.meter)
        if origin.kind and (before := self._kinds.setdefault(key, origin.kind)) is not origin.kind:
            raise TieredError(
                f"{key} is {origin.kind} here but {before} before", "Give it one type"
            )
        if origin.unit and self._one_unit:
            self._require_one_unit(origin.meter, origin.unit, path)
        self.files.append((path, path))
        self.attributes.append({})
        return self.numbers.setdefault(origin, len(self.numbers))

    def _require_one_unit(self, meter: str, unit: str, path: Path) -> None:
        """A meter has one unit, since its tolerance is worked out across the fleet."""
        known, source = self._units.setdefault(meter, (unit, path))
        if unit.lower() != known.lower():
            where = "before" if source == path else f"in {source}"
            raise TieredError(
                f"{meter} is in {unit!r} here but in {known!r} {where}",
                "Convert the values to one unit, or if the two mean the same, spell them "
                "alike. In Grafana, export with 'Formatted data' off",
            )
        if unit != known:
            self.notify(path, f"{meter} is in both {known!r} and {unit!r}, read as one unit")


def _settled(
    tables: Iterable[tuple[Table, Layout]], dialect: Dialect
) -> Iterator[tuple[Table, Layout, Dialect]]:
    """A block in which 01/02/2024 or 1,234 could mean two things waits for one that settles it."""
    waiting: list[tuple[Table, Layout]] = []
    unsettled: set[str] = set()
    for table, layout in tables:
        doubts: dict[str, Sequence[Any]] = {}
        if table.continued or waiting:
            texts = [
                table.cells[i].cast(pa.string()) for i in layout.values if is_text(table.cells[i])
            ]
            if texts and not dialect.decimal:
                doubts["decimal"] = decimal_marks_in(pa.concat_arrays(texts))
            for index in () if dialect.date_order else layout.roles.get("timestamp", ())[:1]:
                doubts["date_order"] = date_orders_in(table.cells[index])
        for option, choices in doubts.items():
            if len(choices) == 1:
                dialect = replace(dialect, **{option: choices[0]})
                unsettled.discard(option)
            elif choices:
                unsettled.add(option)
        waiting.append((table, layout))
        if not unsettled or len(waiting) >= _MOST_BLOCKS_WAITING:
            yield from ((*each, dialect) for each in waiting)
            waiting.clear()
            # They were read with decimal points, since an unsettled comma is refused.
            dialect = replace(dialect, decimal="point") if "decimal" in unsettled else dialect
            unsettled.clear()
    yield from ((*each, dialect) for each in waiting)


def _stacked(table: Table, layout: Layout, dialect: Dialect, notify: Notify) -> _Stack:
    cells, size, wide = table.cells, len(table), len(layout.values)

    def for_each_value(column: pa.Array) -> Texts:
        texts = Texts.of(column)
        return Texts(texts.names, np.tile(texts.codes, wide)) if wide > 1 else texts

    headers = [layout.headers[index] for index in layout.values]
    columns = {role: _joined([cells[i] for i in at], role) for role, at in layout.roles.items()}
    stamps = [squeezed(layout.headers[index]) for index in layout.roles.get("timestamp", ())]
    if table.utc or any(header.endswith("utc") for header in stamps):
        dialect = replace(dialect, zone=ZoneInfo("UTC"))
    if layout.across == "timestamp":
        times = parse_times(repeated(headers, size), dialect, notify)
    else:
        times = np.tile(parse_times(columns.pop("timestamp"), dialect, notify), wide)
    # As one column, so that any cell can settle the decimal mark for all.
    values, rests, units = parse_values(_one([cells[i] for i in layout.values]), dialect.decimal)
    roles = {role: for_each_value(column) for role, column in columns.items()}
    if layout.across in ("meter", "resource_id"):
        roles[HEADER] = Texts(headers, np.repeat(np.arange(wide), size))
    if units is not None:
        notify(f"a value ends in {units.drop_null()[0].as_py()!r}, which is read as its unit")
        roles[WRITTEN_UNIT] = Texts.of(units)
    labels: dict[str, Texts] = {}
    for index in layout.labels:
        name = layout.headers[index]
        labels[f"{name} {index + 1}" if name in labels else name] = for_each_value(cells[index])
    return _Stack(Rows(times, values, rests), roles, labels)


def _distinct(columns: Sequence[Texts], rows: Ints | slice, size: int) -> tuple[Ints, Ints]:
    """A code for each of these rows, equal where the rows are, and the first with each code."""
    codes, count = np.zeros(size, np.int64), 1
    for texts in columns:
        codes *= len(texts.names)
        codes += texts.codes[rows]
        if (count := count * len(texts.names)) > 4 * size:
            encoded = pc.dictionary_encode(codes)
            codes, count = encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)
    firsts = np.full(count, size)
    firsts[codes[::-1]] = np.arange(size - 1, -1, -1)
    return codes, firsts


def _joined(columns: Sequence[pa.Array], role: str) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    texts = [pa.array(each.names).take(each.codes) for each in map(Texts.of, columns)]
    if role != "timestamp":
        return pc.utf8_rtrim(pc.binary_join_element_wise(*texts, "/"), "/")
    # A spreadsheet gives a date as its midnight.
    texts[0] = pc.replace_substring_regex(texts[0], r"[ T]00:00:00(\.0+)?$", "")
    return pc.binary_join_element_wise(*texts, " ")


def _one(columns: Sequence[pa.Array]) -> pa.Array:
    if len({column.type for column in columns}) == 1:
        return columns[0] if len(columns) == 1 else pa.concat_arrays(columns)
    if not any(map(is_text, columns)):
        try:
            return pa.concat_arrays([column.cast(pa.float64()) for column in columns])
        except pa.ArrowInvalid:
            pass
    return column_of([cell for column in columns for cell in column.to_pylist()])
