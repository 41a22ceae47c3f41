"""Lifetimes, marks, metadata and corrections in the usage ledger."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from analytics.store.migrations.versions.v0001_first_tables import _OPTIONS
from analytics.store.migrations.versions.v0002_usage_ledger import _HASH, _ID, _columns, _keys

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
        *_keys(_HASH, "series_hash"),
        *_columns(_HASH, "owner_hash"),
        *_columns(sa.Text, "resource_id", "meter"),
        *_columns(sa.BigInteger, "since", "until", "horizon"),
        *(sa.Column(name, sa.BigInteger) for name in ("due", "stale", "rework")),
        **_OPTIONS,
    )
    op.create_index("usage_series_by_owner", "usage_series", ["owner_hash"])
    op.create_table(
        "usage_meters", *_keys(_HASH, "meter_hash"), *_columns(sa.Text, "meter"), **_OPTIONS
    )
    op.create_table(
        "usage_events",
        *_keys(_HASH, "owner_hash"),
        *_keys(sa.String(8), "kind"),
        *_keys(sa.BigInteger, "time"),
        *_keys(sa.String(8), "state"),
        *_columns(sa.BigInteger, "closed_until"),
        **_OPTIONS,
    )
    op.create_table(
        "usage_corrections",
        *_keys(_ID, "id"),
        *_columns(sa.BigInteger, "made"),
        *_columns(sa.Text, "made_by", "kind", "reason"),
        *_columns(sa.JSON, "details"),
        **_OPTIONS,
    )
