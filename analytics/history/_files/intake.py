"""Tables of any layout, turned into the plain form's columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.history._dialect import CellError
from analytics.history._files.collector import Collector
from analytics.history._files.inference.cells import Labels, is_text
from analytics.history._files.inference.columns import squeezed
from analytics.history._files.inference.layout import Layout, lay_out
from analytics.history._files.inference.numbers import split_units, unit_in
from analytics.history._files.names import are_resources, meter_in, partitions_of
from analytics.history._files.structured_names import split_names
from analytics.history._files.table import MOST_COLUMNS, Table, column_of
from ceilometer_tiered.core import TieredError


class TableImporter:
    """Takes one file's tables to the collector."""

    def __init__(self, path: Path, name: str, collector: Collector, one_of_many: bool) -> None:
        self.path = path
        self.dialect = collector.dialect
        self.notify = partial(collector.notify, path)
        self._name = name
        self._one_of_many = one_of_many
        self._collector = collector
        self._partitions = partitions_of(path)

    def lay_out(self, table: Table, earlier: Layout | None = None) -> Layout | None:
        """A table's layout, or None if it has no rows. `earlier` is that of its earlier rows."""
        if not table.columns or not len(table.columns[0]):
            return None
        if len(table.columns) > MOST_COLUMNS:
            cause = f"has over {MOST_COLUMNS:,} columns"
            raise table.error(None, cause, "Split it, or give one row for each sample")
        if earlier:
            return earlier.with_late_series(table)
        try:
            given = {**self._partitions, **table.given}
            return lay_out(replace(table, given=given), self.dialect, self.notify)
        except TieredError as error:
            raise table.error(None, error.cause, error.remedy) from None

    def add(self, table: Table, earlier: Layout | None = None) -> Layout | None:
        """Import a table. Returns its layout, to be passed back with more of its rows."""
        if not (layout := self.lay_out(table, earlier)):
            return earlier
        rows = len(table.columns[0])
        table = replace(table, given={**self._partitions, **table.given})
        stamps = [table.headers[i] for i in layout.roles.get("timestamp", ()) if table.headers]
        utc = table.utc or any(squeezed(header).endswith("utc") for header in stamps)
        dialect = replace(self.dialect, zone=ZoneInfo("UTC")) if utc else self.dialect
        try:
            self._collector.add(self.path, self._plain(table, layout), dialect)
        except CellError as error:
            column, row = divmod(error.row, rows)
            about_cell = layout.across and error.cause.startswith("the value")
            place = f"under {[*layout.values.values()][column][:40]!r}, " if about_cell else ""
            raise table.error(row, place + error.cause, error.remedy) from None
        return layout

    def _plain(self, table: Table, layout: Layout) -> dict[str, pa.Array]:
        rows = len(table.columns[0])
        columns = {
            role: _joined([table.columns[index] for index in indices], role)
            for role, indices in layout.roles.items()
        }
        if len(layout.values) > 1:
            again = np.tile(np.arange(rows), len(layout.values))
            columns = {role: _compact(column).take(again) for role, column in columns.items()}
        if layout.across:
            columns[layout.across] = _repeated(list(layout.values.values()), rows)
        if len(naming := {"resource_id", "meter"} & {*columns, *table.given}) == 1:
            columns = _with_names_split(columns, naming.pop())
        columns |= self._values(table, layout, columns.get("unit"))
        given = {**self._assumed(table, {*columns, *table.given}), **table.given}
        size = len(columns["value"])
        return {role: _repeated([text], size) for role, text in given.items()} | columns

    def _values(self, table: Table, layout: Layout, stated: pa.Array | None) -> dict[str, pa.Array]:
        """The column of values and, if cells or headers have units, a column of those."""
        values, units = [], []
        for index, header in layout.values.items():
            numbers, unit = split_units(table.columns[index], self.notify)
            if unit is None and (named := unit_in(header)) and layout.across == "resource_id":
                unit = pa.repeat(named, len(numbers))
            values.append(numbers)
            units.append(unit)
        if all(unit is None for unit in units):
            return {"value": _stacked(values)}
        none = pa.nulls(len(values[0]), pa.string())
        written = pa.concat_arrays([none if unit is None else unit for unit in units])
        otherwise = "no unit" if stated is None else stated.cast(pa.string())
        return {"value": _stacked(values), "unit": pc.coalesce(written, otherwise)}

    def _assumed(self, table: Table, known: set[str]) -> dict[str, str]:
        name = table.name or self._name
        source = "sheet or key" if table.name else "file"
        placed = "resource_id" in known
        resource = self.dialect.resource or name
        if not placed and not self.dialect.resource:
            # With a file for each instance, its sheets or keys are the meters.
            by_file = not table.name or (
                self._one_of_many and are_resources([self._name]) and not are_resources([name])
            )
            resource, placed = (self._name, bool(table.name)) if by_file else (name, False)
            self.notify(
                f"the resource is named by the {'file' if by_file else source}; "
                "--assume-resource says otherwise"
            )
            if not by_file and self._collector.named_in.setdefault(name, self.path) != self.path:
                self.notify(
                    f"{name!r} is in several files, and is read as one resource; if each file "
                    "is of another, name the files like vm-1 or by UUID"
                )
        if "meter" not in known and not self.dialect.meter:
            self.notify(f"the meter is named after the {source}; --assume-meter says otherwise")
        return {
            "resource_id": resource,
            "meter": self.dialect.meter or meter_in(name, names_resource=not placed),
        }


def _with_names_split(columns: dict[str, pa.Array], role: str) -> dict[str, pa.Array]:
    """The columns, with the only one that names series split up, if its names have parts."""
    if role not in columns or not (parts := split_names(columns[role])):
        return columns
    return parts | {other: column for other, column in columns.items() if other != role}


def _repeated(texts: Sequence[str], times: int) -> pa.Array:
    codes = np.repeat(np.arange(len(texts), dtype=np.int32), times)
    return pa.DictionaryArray.from_arrays(codes, column_of(texts))


def _compact(column: pa.Array) -> pa.Array:
    return column.dictionary_encode() if pa.types.is_string(column.type) else column


def _joined(columns: Sequence[pa.Array], role: str) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    texts = [pa.array(labels.names).take(labels.codes) for labels in map(Labels.of, columns)]
    if role != "timestamp":
        return pc.utf8_trim(pc.binary_join_element_wise(*texts, "/"), "/")
    # A spreadsheet gives a date as its midnight.
    texts[0] = pc.replace_substring_regex(texts[0], r"[ T]00:00:00(\.0+)?$", "")
    return pc.binary_join_element_wise(*texts, " ")


def _stacked(columns: Sequence[pa.Array]) -> pa.Array:
    """As one column, so that any cell can settle the decimal mark for all."""
    if len(columns) == 1:
        return columns[0]
    if len({column.type for column in columns}) == 1:
        return pa.concat_arrays(columns)
    if not any(map(is_text, columns)):
        try:
            return pa.concat_arrays([column.cast(pa.float64()) for column in columns])
        except pa.ArrowInvalid:
            pass
    return column_of([cell for column in columns for cell in column.to_pylist()])
