"""Lifetimes, marks, metadata and corrections in the usage ledger."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from analytics.store.migrations.versions.v0001_first_tables import OPTIONS
from analytics.store.migrations.versions.v0002_usage_ledger import (
    HASH,
    ID,
    key_columns,
    required_columns,
)

revision = "0004"
down_revision = "0003"

_ADDED: dict[str, dict[str, Any]] = {
    "usage_ledger": {"first_rules_until": sa.BigInteger, "indexed": sa.Boolean},
    "usage_lines": {"metadata": sa.JSON},
    "usage_rows": {"lifetime": sa.BigInteger, "marks": sa.Integer},
    "usage_set_aside": {"project_id": sa.Text, "time": sa.BigInteger},
}


def upgrade() -> None:
    for table, columns in _ADDED.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.execute("UPDATE usage_ledger SET first_rules_until = closed_until")
    op.create_table(
        "usage_series",
        *key_columns(HASH, "series_hash"),
        *required_columns(HASH, "owner_hash"),
        *required_columns(sa.Text, "resource_id", "meter"),
        *required_columns(sa.BigInteger, "since", "until", "horizon"),
        *(sa.Column(name, sa.BigInteger) for name in ("due", "stale", "rework")),
        **OPTIONS,
    )
    op.create_index("usage_series_by_owner", "usage_series", ["owner_hash"])
    op.create_table(
        "usage_meters",
        *key_columns(HASH, "meter_hash"),
        *required_columns(sa.Text, "meter"),
        **OPTIONS,
    )
    op.create_table(
        "usage_events",
        *key_columns(HASH, "owner_hash"),
        *key_columns(sa.String(8), "kind"),
        *key_columns(sa.BigInteger, "time"),
        *key_columns(sa.String(8), "state"),
        *required_columns(sa.BigInteger, "closed_until"),
        **OPTIONS,
    )
    op.create_table(
        "usage_corrections",
        *key_columns(ID, "id"),
        *required_columns(sa.BigInteger, "made"),
        *required_columns(sa.Text, "made_by", "kind", "reason"),
        *required_columns(sa.JSON, "details"),
        **OPTIONS,
    )
