"""Tables of any layout, parsed into runs of points that have one origin each."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.common.arrays import Ints
from analytics.common.parallel import progress
from analytics.history.files.columns import is_attribute, squeezed
from analytics.history.files.content import Content, NotHistoryError, opened
from analytics.history.files.folders import File
from analytics.history.files.forms import tables_in
from analytics.history.files.layout import Layout
from analytics.history.files.origins import HEADER, WRITTEN_UNIT, Origin, origin_of
from analytics.history.files.table import MOST_COLUMNS, Table, column_of, repeated, texts_of
from analytics.history.files.times import UNKNOWN, TimeParser
from analytics.history.files.values import ValueParser, is_text
from analytics.history.request import CellError, Dialect, DoubtError
from analytics.history.spill import Rows, Spill
from ceilometer_tiered.core import Kind, SeriesKey, TieredError

LOG = logging.getLogger(__name__)

_Cells = dict[str, pa.Array]

_MOST_BLOCKS_WAITING = 64


class Intake:
    """Origins are numbered as they are met, and their points go to the spill by that number."""

    def __init__(self, dialect: Dialect, spill: Spill, *, one_unit: bool) -> None:
        self.dialect, self.spill, self.one_unit, self.gaps = dialect, spill, one_unit, 0
        self.numbers: dict[Origin, int] = {}
        # By number: the first and the last file of each, and the time and text of each newest
        # attribute, since projects and metadata can change.
        self.files: dict[int, tuple[Path, Path]] = {}
        self.attributes: dict[int, dict[str, tuple[int, str]]] = defaultdict(dict)
        self.headers, self.keys = set[str](), set[str]()
        # The headers of wide tables that were taken for meters because they hold numbers.
        self.guessed_meters: set[str] = set()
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
                with opened(file.path, self.dialect, partial(self.notify, file.path)) as content:
                    self._read(file, content)
            except NotHistoryError as error:
                if file.folder is None:
                    raise
                LOG.warning("%s, and is left out", error.cause)
        self.spill.flush()

    def _read(self, file: File, content: Content) -> None:
        shapes: dict[tuple[object, ...], _Shape] = {}
        # A block in which 01/02/2024 or 1,234 could mean two things waits for one that settles it.
        waiting: list[tuple[_Shape, Table]] = []
        for table in filter(len, progress(tables_in(content), "reading", "blocks")):
            partitions = {k: repeated([text], len(table)) for k, text in file.partitions.items()}
            table = replace(table, keys={**partitions, **table.keys})
            key = table.sheet, len(table.columns), *table.headers, *table.keys
            may_wait = len(waiting) < _MOST_BLOCKS_WAITING
            with _placed(content, table, TieredError):
                shape = shapes[key] = shapes.get(key) or _Shape(self, file, content, table)
            with _placed(content, table):
                try:
                    shape.add(table, may_wait)
                except DoubtError:
                    if not may_wait:
                        raise
                    waiting.append((shape, table))
        for shape, table in waiting:
            with _placed(content, table):
                shape.add(table, may_wait=False)
        if not shapes and file.is_one_of_many:
            LOG.warning("%s has no rows", file.path)

    def number(self, origin: Origin, path: Path) -> int:
        key = SeriesKey(origin.resource, origin.meter)
        if origin.kind and (kind := self._kinds.setdefault(key, origin.kind)) is not origin.kind:
            raise TieredError(f"{key} is {origin.kind} here but {kind} before", "Give it one type")
        # A meter has one unit, since its tolerance is worked out across the fleet.
        if origin.unit and self.one_unit:
            unit, source = self._units.setdefault(origin.meter, (origin.unit, path))
            if unit.lower() != origin.unit.lower():
                where = "before" if source == path else f"in {source}"
                raise TieredError(
                    f"{key.meter} is in {origin.unit!r} here but in {unit!r} {where}",
                    "Convert the values to one unit, or if the two mean the same, spell them "
                    "alike. In Grafana, export with 'Formatted data' off",
                )
            if unit != origin.unit:
                both = f"both {unit!r} and {origin.unit!r}"
                self.notify(path, f"{key.meter} is in {both}, read as one unit")
        number = self.numbers.setdefault(origin, len(self.numbers))
        self.files[number] = self.files.get(number, (path,))[0], path
        return number


@contextmanager
def _placed(content: Content, table: Table, fault: type[TieredError] = CellError) -> Iterator[None]:
    """Names the place of the table's faults. Others, such as a full disk, are not the file's."""
    try:
        yield
    except fault as error:
        line, words = table.place(error.row % len(table) if isinstance(error, CellError) else None)
        raise content.error(words + error.cause, error.remedy, line) from None
    except (pa.ArrowException, UnicodeError) as error:
        cause = f"cannot be read as history: {str(error).strip().rstrip('.')}"
        raise content.error(cause, "Check the columns' types") from None


class _Shape:
    """Adds the tables of a file that have the same columns, such as a long table's blocks."""

    def __init__(self, intake: Intake, file: File, content: Content, first: Table) -> None:
        if len(first.columns) > MOST_COLUMNS:
            raise TieredError(f"has over {MOST_COLUMNS:,} columns", "Give one row for each sample")
        self._intake, self._file, self._content, dialect = intake, file, content, content.dialect
        self._layout = layout = Layout(first, dialect, content.notify)
        self._headers = [each.header for each in layout.values]
        stamps = [squeezed(each.header) for each in layout.roles.get("timestamp", ())]
        is_utc = first.utc or any(header.endswith("utc") for header in stamps)
        zone = ZoneInfo("UTC") if is_utc else dialect.zone
        self._times = TimeParser(zone, dialect.date_order, content.notify)
        self._values = ValueParser(dialect.decimal)
        # The number of each distinct row of labels. A long table has the same in every block.
        self._known: dict[tuple[str, ...], int] = {}
        intake.headers.update(each.header for each in layout.columns)
        intake.keys.update(first.keys)
        if len(layout.values) > 1 and "value" not in dict(dialect.columns):
            intake.guessed_meters.update(self._headers)

    def add(self, table: Table, may_wait: bool) -> None:
        """With a row for each value: a wide table's columns come one after another."""
        layout, cells, size = self._layout, [*table.columns, *table.keys.values()], len(table)
        wide = len(self._headers)
        said = {r: _joined([cells[each.index] for each in at], r) for r, at in layout.roles.items()}
        if layout.across == "timestamp":
            times = self._times.parse(repeated(self._headers, size))
        else:
            times = np.tile(self._times.parse(said.pop("timestamp")), wide)
        try:
            # As one column, so that any cell can settle the decimal mark for all.
            values = _one([cells[each.index] for each in layout.values])
            floats, rests, units = self._values.parse(values, may_wait)
        except CellError as error:
            if layout.across and error.cause.startswith("the value"):
                error.cause = f"under {self._headers[error.row // size][:40]!r}, {error.cause}"
            raise
        # Semicolons are the separator of the places that write a thousand as 1.000.
        if self._values.has_guessed and table.separator == ";":
            self._content.notify("points are read as decimal marks; --decimal comma says otherwise")
        labels = {name: cells[column.index] for name, column in layout.labels.items()}
        if wide > 1:
            again = np.tile(np.arange(size), wide)
            for columns in (said, labels):
                columns.update({k: pc.dictionary_encode(v).take(again) for k, v in columns.items()})
        if layout.across in ("meter", "resource_id"):
            said[HEADER] = repeated(self._headers, size)
        if units is not None:
            unit = units.drop_null()[0].as_py()
            self._content.notify(f"a value ends in {unit!r}, which is read as its unit")
            said[WRITTEN_UNIT] = units
        self._spill(Rows(times, floats, rests), said, labels)

    def _spill(self, rows: Rows, said: _Cells, labels: _Cells) -> None:
        intake, is_gap = self._intake, np.isnan(rows.values)
        intake.gaps += int(np.count_nonzero(is_gap))
        filled = np.flatnonzero(~is_gap & (rows.times != UNKNOWN))
        attributes = {role: said.pop(role) for role in list(said) if is_attribute(role)}
        codes, firsts = _distinct([*said.values(), *labels.values()], filled)
        # Only distinct rows are seen by Python.
        texts = (texts_of(each.take(filled[firsts])) for each in (*said.values(), *labels.values()))
        distinct = zip(filled[firsts].tolist(), *texts, strict=True)
        found = [self._number(row, said, labels) for row in distinct]
        numbers = np.array(found, np.int64)[codes]
        rows = rows.at(filled) if len(filled) < len(is_gap) else rows
        intake.spill.file(numbers, rows)
        for role, column in attributes.items():
            pairs, firsts = _distinct([column], filled, codes)
            np.maximum.at(times := np.zeros(len(firsts), np.int64), pairs, rows.times)
            seen = zip(times.tolist(), texts_of(column.take(filled[firsts])), strict=True)
            for number, each in zip(numbers[firsts].tolist(), seen, strict=True):
                if each[1] and each > intake.attributes[number].get(role, ()):
                    intake.attributes[number][role] = each

    def _number(self, row: tuple[Any, ...], roles: _Cells, labels: _Cells) -> int:
        """From a row's index and its cells."""
        if (number := self._known.get(row[1:])) is not None:
            return number
        said = dict(zip(roles, row[1:], strict=False))
        others = dict(zip(labels, row[1 + len(roles) :], strict=True))
        try:
            origin = origin_of(said, others, self._layout, self._file, self._content)
            return self._known.setdefault(row[1:], self._intake.number(origin, self._file.path))
        except TieredError as error:
            raise CellError(row[0], error.cause, error.remedy) from None


def _distinct(columns: Sequence[pa.Array], rows: Ints, within: Any = 0) -> tuple[Ints, Ints]:
    """A code for each of these rows, equal where the rows are, and the first with each code."""
    codes = np.zeros(len(rows), np.int64) + within
    for encoded in map(pc.dictionary_encode, columns):
        indices = encoded.indices.cast(pa.int64()).fill_null(len(encoded.dictionary)).to_numpy()
        codes = codes * (len(encoded.dictionary) + 1) + indices[rows]
        codes = pc.dictionary_encode(codes).indices.to_numpy().astype(np.int64)
    # Arrow numbers them as it meets them.
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _joined(columns: Sequence[pa.Array], role: str) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    texts = [pc.utf8_trim_whitespace(each.cast(pa.string())).fill_null("") for each in columns]
    if role != "timestamp":
        return pc.utf8_rtrim(pc.binary_join_element_wise(*texts, "/"), "/")
    # A spreadsheet gives a date as its midnight.
    texts[0] = pc.replace_substring_regex(texts[0], r"[ T]00:00:00(\.0+)?$", "")
    return pc.binary_join_element_wise(*texts, " ")


def _one(columns: Sequence[pa.Array]) -> pa.Array:
    if all(map(is_text, columns)):
        columns = [each.cast(pa.string()) for each in columns]
    if len({column.type for column in columns}) == 1:
        return columns[0] if len(columns) == 1 else pa.concat_arrays(columns)
    if not any(map(is_text, columns)):
        with suppress(pa.ArrowInvalid):
            return pa.concat_arrays([column.cast(pa.float64()) for column in columns])
    return column_of([cell for column in columns for cell in column.to_pylist()])
