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
from analytics.history._files.inference.numbers import without_unit
from analytics.history._files.names import meter_in, partitions_of
from analytics.history._files.table import MOST_COLUMNS, Table, column_of
from ceilometer_tiered.core import TieredError


class TableImporter:
    """Takes one file's tables to the collector."""

    def __init__(self, path: Path, name: str, collector: Collector) -> None:
        self.path = path
        self.dialect = collector.dialect
        self.notify = partial(collector.notify, path)
        self._name = name
        self._collector = collector
        self._partitions = partitions_of(path)

    def add(self, table: Table, layout: Layout | None = None) -> Layout | None:
        """Returns the layout, to be passed back with more rows of the same table."""
        if not table.columns or not (rows := len(table.columns[0])):
            return layout
        if len(table.columns) > MOST_COLUMNS:
            cause = f"has over {MOST_COLUMNS:,} columns"
            raise table.error(None, cause, "Split it, or give one row for each sample")
        table = replace(table, given={**self._partitions, **table.given})
        try:
            layout = layout or lay_out(table, self.dialect, self.notify)
        except TieredError as error:
            raise table.error(None, error.cause, error.remedy) from None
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
        if {"granularity", "meter"} <= columns.keys() and "resource_id" not in columns:
            columns |= _aggregates_split(columns["meter"])
        if len(layout.values) > 1:
            again = np.tile(np.arange(rows), len(layout.values))
            columns = {role: _compact(column).take(again) for role, column in columns.items()}
        values = [without_unit(table.columns[index], self.notify) for index in layout.values]
        columns["value"] = _stacked(values)
        if layout.across:
            columns[layout.across] = _repeated(list(layout.values.values()), rows)
        given = {**self._assumed(table, {*columns, *table.given}), **table.given}
        size = len(columns["value"])
        return {role: _repeated([text], size) for role, text in given.items()} | columns

    def _assumed(self, table: Table, known: set[str]) -> dict[str, str]:
        name = table.name or self._name
        source = "sheet or key" if table.name else "file"
        placed = "resource_id" in known
        if not placed and not self.dialect.resource:
            self.notify(f"the resource is named by the {source}; --assume-resource says otherwise")
        if "meter" not in known and not self.dialect.meter:
            self.notify(f"the meter is named after the {source}; --assume-meter says otherwise")
        return {
            "resource_id": self.dialect.resource or name,
            "meter": self.dialect.meter or meter_in(name, names_resource=not placed),
        }


def _repeated(texts: Sequence[str], times: int) -> pa.Array:
    codes = np.repeat(np.arange(len(texts), dtype=np.int32), times)
    return pa.DictionaryArray.from_arrays(codes, column_of(texts))


def _aggregates_split(column: pa.Array) -> dict[str, pa.Array]:
    """`gnocchi aggregates` names a series RESOURCE/METER/METHOD."""
    labels = Labels.of(column)
    parts = [name.removesuffix("/mean").partition("/") for name in labels.names]
    if any(name.count("/") < 2 for _, name in labels.in_use()):
        return {}
    resources, _, meters = (pa.array(each).take(labels.codes) for each in zip(*parts, strict=True))
    return {"resource_id": resources, "meter": meters}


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
