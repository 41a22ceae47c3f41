"""The usage ledger's names, its postings for CloudKitty, and what evidence and undoing need."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from analytics.store.migrations.versions.v0001_first_tables import OPTIONS
from analytics.store.migrations.versions.v0002_usage_ledger import (
    HASH,
    key_columns,
    required_columns,
)

revision = "0007"
down_revision = "0006"

_ADDED: dict[str, dict[str, Any]] = {
    "usage_ledger": dict.fromkeys(
        ("second_rules_until", "rated_from", "rated_until"), sa.BigInteger
    ),
    "usage_series": {"unnamed": sa.Text, "silent_since": sa.BigInteger},
    "usage_events": {"name": sa.Text},
    "usage_corrections": {"undone_by": sa.BigInteger},
}
_AMOUNT = sa.Numeric(65, 0).with_variant(sa.Text(), "sqlite")


def upgrade() -> None:
    for table, columns in _ADDED.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    with op.batch_alter_table("usage_events") as events:
        for name, length in (("kind", 16), ("state", 32)):
            events.alter_column(
                name, type_=sa.String(length), existing_type=sa.String(8), existing_nullable=False
            )
    op.create_table(
        "usage_names",
        *key_columns(sa.String(32), "kind"),
        *key_columns(HASH, "id_hash"),
        *required_columns(sa.Text, "id", "name"),
        **OPTIONS,
    )
    op.create_table(
        "usage_postings",
        *key_columns(sa.BigInteger, "booked", "line_id", "concerns", "adjusts"),
        *required_columns(_AMOUNT, "amount"),
        **OPTIONS,
    )
    op.create_index("usage_postings_by_hour", "usage_postings", ["concerns"])
