"""The whole ledger as one file, which any of the supported databases can take back.

It is gzipped JSON, a line for each row. gzip's own checksum shows any damage.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from analytics.store.database import Values
from analytics.store.usage_tables import (
    INBOX,
    LEDGER,
    METERS,
    NAMES,
    QUEUE,
    SET_ASIDE,
    USAGE_TABLES,
)
from analytics.usage.ledger.database import Ledger
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import FileError, replacing, unreadable

_HEAD = {"format": 3, "content": "ceilometer-tiered usage ledger"}
# How many columns each table gained, at its end, after each format.
_ADDED_COLUMNS = {
    1: {"usage_ledger": 2, "usage_lines": 1, "usage_rows": 2, "usage_set_aside": 2},
    2: {"usage_ledger": 3, "usage_series": 2, "usage_events": 1, "usage_corrections": 1},
    3: {},
}
_TABLES = {table.name: table for table in USAGE_TABLES}
_ROWS_AT_ONCE = 2000


def back_up(ledger: Ledger, path: Path) -> int:
    """Write the ledger as it is at one moment, while work goes on. Returns the rows written."""
    count = 0
    with replacing(path) as scratch, ledger.reading() as (connection, _):
        if scratch != path and not path.exists():
            scratch.chmod(0o600)
        with gzip.open(scratch, "wt", compresslevel=3, encoding="ascii") as file:
            print(json.dumps(_HEAD), file=file)
            for table in USAGE_TABLES:
                query = sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)
                for row in connection.execute(query):
                    print(json.dumps([table.name, *row], default=_as_text), file=file)
                    count += 1
    return count


def restore(ledger: Ledger, path: Path) -> int:
    """Fill a ledger that has no usage, in one transaction. Returns the rows read."""
    count = 0
    with ledger.changing() as (connection, state):
        if state.serial or state.closed_until:
            raise TieredError(
                "this ledger already has usage", "Restore into a new database, with no worker on it"
            )
        for table in (LEDGER, QUEUE, SET_ASIDE, METERS, NAMES):
            connection.execute(sa.delete(table))
        for table, entries in groupby(_read(path), lambda entry: entry[0]):
            while rows := [row for _, row in islice(entries, _ROWS_AT_ONCE)]:
                connection.execute(sa.insert(table), rows)
                count += len(rows)
        first_release = sa.update(LEDGER).where(LEDGER.c.first_rules_until.is_(None))
        connection.execute(first_release.values(first_rules_until=LEDGER.c.closed_until))
        ledger.checked(connection.execute(sa.select(LEDGER)).one())
    return count


def _as_text(packed: bytes) -> str:
    return base64.b64encode(packed).decode()


def _read(path: Path) -> Iterator[tuple[sa.Table, Values]]:
    try:
        with gzip.open(path, "rt", encoding="ascii") as file:
            head = json.loads(file.readline())
            if head not in [_HEAD | {"format": each} for each in _ADDED_COLUMNS]:
                raise ValueError
            added = [each for since, each in _ADDED_COLUMNS.items() if since >= head["format"]]
            for line in file:
                name, *values = json.loads(line)
                values += [None] * sum(each.get(name, 0) for each in added)
                yield _TABLES[name], _row(_TABLES[name], values)
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
        cause = "is damaged, or is not a backup that this release reads"
        raise FileError(path, None, cause, "Give a file from 'tierctl usage backup'") from None
    except OSError as error:
        raise unreadable(path, error) from None


def _row(table: sa.Table, values: Iterable[Any]) -> Values:
    row = dict(zip(table.c.keys(), values, strict=True))
    if "packed" in row:
        row["packed"] = base64.b64decode(row["packed"])
    if table is INBOX:
        # The database numbers these, and would later give the same numbers again.
        del row["id"]
    return row
