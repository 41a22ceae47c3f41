"""A long file as blocks of whole lines, so that only a few are in memory at once."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from analytics.history._files.inference.cells import is_text
from analytics.history._files.inference.layout import Layout
from analytics.history._files.inference.numbers import decimal_marks_in
from analytics.history._files.inference.timestamps import date_orders_in
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import Table
from analytics.history._files.unpack import Content
from ceilometer_tiered.files import FileError, decode

_LONGEST_LINE = 64 << 20
_MOST_LINES_IN_A_CELL = 100
_MOST_BLOCKS_WAITING = 16


class TextBlock(NamedTuple):
    text: str
    # The number of lines before it.
    above: int = 0
    is_last: bool = True


def blocks_of(content: Content) -> Iterator[TextBlock]:
    """The text of a file in an encoding that ends each line with the byte for a line feed."""
    above, data = 0, b""
    for chunk in content.chunks():
        if b"\n" in chunk and (end := _end_of_rows(data)):
            text = text_of(content, data[:end])
            yield TextBlock(text, above, is_last=False)
            above, data = above + text.count("\n"), data[end:]
        elif len(data) > _LONGEST_LINE:
            cause = f"has a line of over {_LONGEST_LINE >> 20} MiB"
            raise FileError(content.path, None, cause, "Give one row for each sample")
        data += chunk
    yield TextBlock(text_of(content, data), above)


def text_of(content: Content, data: bytes) -> str:
    # Joined exports keep each one's byte-order mark.
    return decode(content.path, data).replace("\ufeff", "")


def _end_of_rows(data: bytes) -> int:
    """Just after the last line feed that is not inside quotes."""
    last = end = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, end)
    for _ in range(_MOST_LINES_IN_A_CELL):
        if not quotes % 2:
            return end or last
        before = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', before, end), before
    return last


class BlockImporter:
    """Takes a long table a block at a time, and reads dates and numbers alike in all of them.

    A block in which 01/02/2024 or 1,234 could mean two things waits for one that settles it.
    """

    def __init__(self, intake: TableImporter) -> None:
        self._intake = intake
        self._waiting: list[tuple[Table, Layout]] = []
        self._headers: list[str] = []
        self._open_marks = self._open_orders = False
        self.layout: Layout | None = None

    def add(self, table: Table) -> None:
        known = self.layout if list(table.headers) == self._headers else None
        if not (layout := self._intake.lay_out(table, known)):
            return
        self.layout, self._headers = layout, list(table.headers)
        self._waiting.append((table, layout))
        self._settle(table, layout)
        is_open = self._open_marks or self._open_orders
        if not is_open or len(self._waiting) >= _MOST_BLOCKS_WAITING:
            self.flush()

    def flush(self) -> None:
        for table, layout in self._waiting:
            self._intake.add(table, layout)
        self._waiting.clear()
        if self._open_marks:
            # They were read with decimal points, since an unsettled comma is refused.
            self._intake.dialect = replace(self._intake.dialect, decimal="point")
            self._open_marks = False

    def _settle(self, table: Table, layout: Layout) -> None:
        dialect = self._intake.dialect
        texts = [table.columns[i] for i in layout.values if is_text(table.columns[i])]
        if not dialect.decimal and texts and (marks := decimal_marks_in(pa.chunked_array(texts))):
            self._open_marks = len(marks) > 1
            dialect = replace(dialect, decimal=None if self._open_marks else marks[0])
        for index in () if dialect.date_order else layout.roles.get("timestamp", ())[:1]:
            if orders := date_orders_in(table.columns[index]):
                self._open_orders = len(orders) > 1
                dialect = replace(dialect, date_order=None if self._open_orders else orders[0])
        self._intake.dialect = dialect
