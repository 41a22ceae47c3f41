"""The usage ledger."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from analytics.store.migrations.versions.v0001_first_tables import _LONG_TEXT, _OPTIONS

revision = "0002"
down_revision = "0001"

_HASH = sa.String(32)
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_PACKED = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")
_MARKS = (
    "serial", "closed_until", "sealed_until", "hour_from", "day_from", "month_from",
    "evidence_from",
)  # fmt: skip


def _keys(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def _columns(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    ledger = op.create_table(
        "usage_ledger",
        *_keys(sa.Integer, "id"),
        sa.Column("zone", sa.Text),
        *_columns(sa.BigInteger, *_MARKS),
        **_OPTIONS,
    )
    op.bulk_insert(ledger, [{"id": 1} | dict.fromkeys(_MARKS, 0)])
    queue = op.create_table(
        "usage_queue", *_keys(sa.Integer, "id"), *_columns(sa.BigInteger, "read_until"), **_OPTIONS
    )
    op.bulk_insert(queue, [{"id": 1, "read_until": 0}])
    op.create_table(
        "usage_inbox",
        sa.Column("id", _ID, primary_key=True),
        *_columns(sa.Integer, "shard", "samples"),
        *_columns(sa.BigInteger, "oldest"),
        *_columns(_PACKED, "packed"),
        **_OPTIONS,
    )
    op.create_index("usage_inbox_by_shard", "usage_inbox", ["shard", "id"])
    op.create_table(
        "usage_blocks",
        *_keys(_HASH, "series_hash"),
        *_keys(sa.BigInteger, "day"),
        *_columns(_PACKED, "packed"),
        **_OPTIONS,
    )
    op.create_index("usage_blocks_by_day", "usage_blocks", ["day"])
    op.create_table(
        "usage_evidence",
        *_keys(_HASH, "series_hash"),
        *_columns(sa.BigInteger, "since"),
        **_OPTIONS,
    )
    op.create_table(
        "usage_lines",
        *_keys(_ID, "id"),
        *_columns(_HASH, "series_hash"),
        *_columns(sa.Text, "resource_id", "meter", "project_id", "user_id", "flavor"),
        *_columns(sa.Boolean, "estimated"),
        *_columns(sa.Text, "calculation", "unit", "factor"),
        *_columns(sa.Boolean, "additive"),
        **_OPTIONS,
    )
    op.create_index("usage_lines_by_series", "usage_lines", ["series_hash"])
    op.create_table(
        "usage_rows",
        *_keys(sa.String(5), "period"),
        *_keys(sa.BigInteger, "start", "line_id", "adjusts"),
        *_columns(sa.BigInteger, "samples", "covered"),
        sa.Column("amount", sa.Numeric(65, 0).with_variant(sa.Text(), "sqlite")),
        *_columns(sa.BigInteger, "weight"),
        **_OPTIONS,
    )
    op.create_table(
        "usage_pending",
        *_keys(_HASH, "series_hash"),
        *_keys(sa.BigInteger, "month"),
        *_columns(sa.Text, "resource_id", "meter"),
        *_columns(sa.BigInteger, "since", "serial"),
        **_OPTIONS,
    )
    op.create_table(
        "usage_closings",
        *_keys(_ID, "month"),
        *_columns(sa.BigInteger, "closed"),
        *_columns(sa.Text, "closed_by"),
        *_columns(sa.String(64), "checksum"),
        *_columns(sa.JSON, "forced_past"),
        **_OPTIONS,
    )
    op.create_table(
        "usage_set_aside",
        *_keys(_HASH, "content_hash"),
        *_columns(sa.BigInteger, "received"),
        *_columns(sa.Text, "reason"),
        *_columns(_LONG_TEXT, "content"),
        **_OPTIONS,
    )
