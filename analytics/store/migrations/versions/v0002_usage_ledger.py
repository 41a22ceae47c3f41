"""The usage ledger."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from analytics.store.migrations.versions.v0001_first_tables import LONG_TEXT, OPTIONS

revision = "0002"
down_revision = "0001"

HASH = sa.String(32)
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_PACKED = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")
_MARKS = (
    "serial", "closed_until", "sealed_until", "hour_from", "day_from", "month_from",
    "evidence_from",
)  # fmt: skip


def key_columns(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def required_columns(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    ledger = op.create_table(
        "usage_ledger",
        *key_columns(sa.Integer, "id"),
        sa.Column("zone", sa.Text),
        *required_columns(sa.BigInteger, *_MARKS),
        **OPTIONS,
    )
    op.bulk_insert(ledger, [{"id": 1} | dict.fromkeys(_MARKS, 0)])
    queue = op.create_table(
        "usage_queue",
        *key_columns(sa.Integer, "id"),
        *required_columns(sa.BigInteger, "read_until"),
        **OPTIONS,
    )
    op.bulk_insert(queue, [{"id": 1, "read_until": 0}])
    op.create_table(
        "usage_inbox",
        sa.Column("id", ID, primary_key=True),
        *required_columns(sa.Integer, "shard", "samples"),
        *required_columns(sa.BigInteger, "oldest"),
        *required_columns(_PACKED, "packed"),
        **OPTIONS,
    )
    op.create_index("usage_inbox_by_shard", "usage_inbox", ["shard", "id"])
    op.create_table(
        "usage_blocks",
        *key_columns(HASH, "series_hash"),
        *key_columns(sa.BigInteger, "day"),
        *required_columns(_PACKED, "packed"),
        **OPTIONS,
    )
    op.create_index("usage_blocks_by_day", "usage_blocks", ["day"])
    op.create_table(
        "usage_evidence",
        *key_columns(HASH, "series_hash"),
        *required_columns(sa.BigInteger, "since"),
        **OPTIONS,
    )
    op.create_table(
        "usage_lines",
        *key_columns(ID, "id"),
        *required_columns(HASH, "series_hash"),
        *required_columns(sa.Text, "resource_id", "meter", "project_id", "user_id", "flavor"),
        *required_columns(sa.Boolean, "estimated"),
        *required_columns(sa.Text, "calculation", "unit", "factor"),
        *required_columns(sa.Boolean, "additive"),
        **OPTIONS,
    )
    op.create_index("usage_lines_by_series", "usage_lines", ["series_hash"])
    op.create_table(
        "usage_rows",
        *key_columns(sa.String(5), "period"),
        *key_columns(sa.BigInteger, "start", "line_id", "adjusts"),
        *required_columns(sa.BigInteger, "samples", "covered"),
        sa.Column("amount", sa.Numeric(65, 0).with_variant(sa.Text(), "sqlite")),
        *required_columns(sa.BigInteger, "weight"),
        **OPTIONS,
    )
    op.create_table(
        "usage_pending",
        *key_columns(HASH, "series_hash"),
        *key_columns(sa.BigInteger, "month"),
        *required_columns(sa.Text, "resource_id", "meter"),
        *required_columns(sa.BigInteger, "since", "serial"),
        **OPTIONS,
    )
    op.create_table(
        "usage_closings",
        *key_columns(ID, "month"),
        *required_columns(sa.BigInteger, "closed"),
        *required_columns(sa.Text, "closed_by"),
        *required_columns(sa.String(64), "checksum"),
        *required_columns(sa.JSON, "forced_past"),
        **OPTIONS,
    )
    op.create_table(
        "usage_set_aside",
        *key_columns(HASH, "content_hash"),
        *required_columns(sa.BigInteger, "received"),
        *required_columns(sa.Text, "reason"),
        *required_columns(LONG_TEXT, "content"),
        **OPTIONS,
    )
