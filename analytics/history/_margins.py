"""The rows that people put round a table's data."""

import re
from dataclasses import replace

from analytics.history._dialect import Notify
from analytics.history._looks import TIMES, Look, look_of
from analytics.history._table import Table

_SUMMARY = re.compile(r"(?:grand )?(?:totals?|sum|average|avg|mean|min|max):?", re.IGNORECASE)


def without_margins(table: Table, notify: Notify) -> Table:
    """A row of units below the header, and rows of totals at the end."""
    first, end = 0, len(table.columns[0])
    if end < 2 or not table.headers or not _has_time(table, 1):
        return table
    if all(look_of(cell) in (Look.TEXT, Look.EMPTY) for cell in _cells(table, 0)):
        notify("the row below the header has no time or number, and is left out")
        first = 1
    while end > 2 and not _has_time(table, end - 1):
        if not any(_SUMMARY.fullmatch(cell) for cell in _cells(table, end - 1)[:3]):
            break
        notify("totals below the table are left out")
        end -= 1
    return replace(
        table,
        columns=[column[first:end] for column in table.columns],
        error=lambda row, *said: table.error(None if row is None else row + first, *said),
    )


def _cells(table: Table, row: int) -> list[str]:
    return [str(column[row].as_py()).strip() for column in table.columns[:50]]


def _has_time(table: Table, row: int) -> bool:
    """A total may be as large as an epoch, so only the second row's column of times counts."""
    looks = [look_of(cell) for cell in _cells(table, 1)]
    stamp = next((looks.index(look) for look in TIMES if look in looks), None)
    return stamp is not None and look_of(_cells(table, row)[stamp]) in TIMES
