"""The usage ledger's tables. Times are seconds since the epoch."""

from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from analytics.store.tables import HASH, LONG_TEXT, required, table

__all__ = [
    "BLOCKS",
    "CLOSINGS",
    "CORRECTIONS",
    "EVENTS",
    "EVIDENCE",
    "INBOX",
    "LEDGER",
    "LINES",
    "METERS",
    "NAMES",
    "PENDING",
    "POSTINGS",
    "QUEUE",
    "ROWS",
    "SERIES",
    "SET_ASIDE",
    "USAGE_TABLES",
    "sum_of_amounts",
]


class Amount(sa.TypeDecorator[int]):
    """A whole number of up to 65 digits. SQLite would round one, so there it is text."""

    impl = sa.Numeric(65, 0).with_variant(sa.Text(), "sqlite")
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        return str(value) if dialect.name == "sqlite" else Decimal(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> int | None:
        if isinstance(value, str):
            return sum(map(int, value.split(",")))
        return None if value is None else int(value)


def sum_of_amounts(column: sa.ColumnElement[Any], dialect: sa.Dialect) -> sa.ColumnElement[int]:
    """SQLite lists them, for `Amount` to add."""
    total = sa.func.group_concat(column) if dialect.name == "sqlite" else sa.func.sum(column)
    return sa.type_coerce(total, Amount)


def _key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _times(*names: str) -> list[sa.Column[Any]]:
    return [required(name, sa.BigInteger) for name in names]


# SQLite's INTEGER has 64 bits, and a lone key must be one.
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_PACKED = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")

# One row, locked by whoever changes usage. `serial` counts the folds.
# A sealed month takes no more late samples. Nothing is kept from before a `_from`.
LEDGER = table(
    "usage_ledger",
    _key("id", sa.Integer),
    sa.Column("zone", sa.Text),
    *_times("serial", "closed_until", "sealed_until"),
    *_times("hour_from", "day_from", "month_from", "evidence_from"),
    # Months before this were closed by release 0.1.0, and keep its rules.
    sa.Column("first_rules_until", sa.BigInteger),
    # Whether SERIES and METERS have what that release stored.
    sa.Column("indexed", sa.Boolean),
    # Later months before this were closed by release 0.2.0. The first fold sets it.
    sa.Column("second_rules_until", sa.BigInteger),
    # The first hour that CloudKitty asked for, and the end of the latest.
    *(sa.Column(name, sa.BigInteger) for name in ("rated_from", "rated_until")),
)

# One row: all that was put on the queue before this time has been read.
QUEUE = table("usage_queue", _key("id", sa.Integer), *_times("read_until"))

# Samples that are acknowledged but not yet folded. Consumers only append, so they never wait.
INBOX = table(
    "usage_inbox",
    sa.Column("id", _ID, primary_key=True),
    required("shard", sa.Integer),
    required("samples", sa.Integer),
    *_times("oldest"),
    required("packed", _PACKED),
    sa.Index("usage_inbox_by_shard", "shard", "id"),
)

# A series' readings on one UTC day, for as long as a late or repeated sample could come.
BLOCKS = table(
    "usage_blocks",
    _key("series_hash", HASH),
    _key("day", sa.BigInteger),
    required("packed", _PACKED),
    sa.Index("usage_blocks_by_day", "day"),
)

# The series whose blocks are kept as evidence, and from which month on they are complete.
EVIDENCE = table("usage_evidence", _key("series_hash", HASH), *_times("since"))

LINES = table(
    "usage_lines",
    _key("id", _ID),
    required("series_hash", HASH),
    *(required(name, sa.Text) for name in ("resource_id", "meter")),
    *(required(name, sa.Text) for name in ("project_id", "user_id", "flavor")),
    required("estimated", sa.Boolean),
    *(required(name, sa.Text) for name in ("calculation", "unit", "factor")),
    required("additive", sa.Boolean),
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    sa.Index("usage_lines_by_series", "series_hash"),
)

# The key starts with the period, so a month's totals read that month's rows and no others.
# `adjusts` is 0, or the closed month that the row corrects. `covered` and `lifetime` are in
# microseconds.
ROWS = table(
    "usage_rows",
    _key("period", sa.String(5)),
    _key("start", sa.BigInteger),
    _key("line_id", sa.BigInteger),
    _key("adjusts", sa.BigInteger),
    *(required(name, sa.BigInteger) for name in ("samples", "covered")),
    sa.Column("amount", Amount),
    required("weight", sa.BigInteger),
    sa.Column("lifetime", sa.BigInteger),
    sa.Column("marks", sa.Integer),
)

# A series' month that has to be worked out whole, as its samples have changed from `since` on.
PENDING = table(
    "usage_pending",
    _key("series_hash", HASH),
    _key("month", sa.BigInteger),
    *(required(name, sa.Text) for name in ("resource_id", "meter")),
    *_times("since", "serial"),
)

CLOSINGS = table(
    "usage_closings",
    _key("month", _ID),
    *_times("closed"),
    required("closed_by", sa.Text),
    required("checksum", sa.String(64)),
    required("forced_past", sa.JSON),
)

# Keyed by content, so that a message that is delivered twice counts once.
SET_ASIDE = table(
    "usage_set_aside",
    _key("content_hash", HASH),
    *_times("received"),
    required("reason", sa.Text),
    required("content", LONG_TEXT),
    sa.Column("project_id", sa.Text),
    sa.Column("time", sa.BigInteger),
)

# Each series that has blocks, from the day `since`. Its rows reach `until`, and hold nothing past
# `horizon`. They are to be worked out again from `stale`, and from `due` once that has passed.
# Its readings are to be judged again for the months from `rework`, and some once the id `unnamed`
# has a name. `silent_since`, in microseconds, is when it was last heard of, if that marks it.
SERIES = table(
    "usage_series",
    _key("series_hash", HASH),
    required("owner_hash", HASH),
    *(required(name, sa.Text) for name in ("resource_id", "meter")),
    *_times("since", "until", "horizon"),
    *(sa.Column(name, sa.BigInteger) for name in ("due", "stale", "rework")),
    sa.Column("unnamed", sa.Text),
    sa.Column("silent_since", sa.BigInteger),
    sa.Index("usage_series_by_owner", "owner_hash"),
)

# Every meter that has been charged.
METERS = table("usage_meters", _key("meter_hash", HASH), required("meter", sa.Text))

# What notifications have said of each resource. `time` is in microseconds.
EVENTS = table(
    "usage_events",
    _key("owner_hash", HASH),
    _key("kind", sa.String(16)),
    _key("time", sa.BigInteger),
    _key("state", sa.String(32)),
    *_times("closed_until"),
    sa.Column("name", sa.Text),
)

CORRECTIONS = table(
    "usage_corrections",
    _key("id", _ID),
    *_times("made"),
    *(required(name, sa.Text) for name in ("made_by", "kind", "reason")),
    required("details", sa.JSON),
    sa.Column("undone_by", sa.BigInteger),
)

NAMES = table(
    "usage_names",
    _key("kind", sa.String(32)),
    _key("id_hash", HASH),
    *(required(name, sa.Text) for name in ("id", "name")),
)

# A change to usage that CloudKitty has rated already, which it gets with the hour `booked`.
# `concerns` is the hour that changed, or 0 for a month's adjustment, credit or debit.
POSTINGS = table(
    "usage_postings",
    *(_key(name, sa.BigInteger) for name in ("booked", "line_id", "concerns", "adjusts")),
    required("amount", Amount),
    sa.Index("usage_postings_by_hour", "concerns"),
)

USAGE_TABLES = (
    *(LEDGER, QUEUE, INBOX, BLOCKS, EVIDENCE, LINES, ROWS, PENDING, CLOSINGS, SET_ASIDE),
    *(SERIES, METERS, EVENTS, CORRECTIONS, NAMES, POSTINGS),
)
