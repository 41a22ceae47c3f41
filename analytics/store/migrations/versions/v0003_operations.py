"""The audit trail, sessions, and what the service needs to look after itself."""

import time

import sqlalchemy as sa
from alembic import op

from analytics.store.migrations.versions.v0001_first_tables import LONG_TEXT, OPTIONS

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_columns()
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("subject", LONG_TEXT, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        **OPTIONS,
    )
    op.create_table(
        "missing_series",
        sa.Column("series_hash", sa.String(32), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("series_hash"),
        **OPTIONS,
    )
    op.create_table(
        "sessions",
        sa.Column("cookie_hash", sa.String(32), nullable=False),
        sa.Column("until", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("cookie_hash"),
        **OPTIONS,
    )
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("account_hash", sa.String(32), nullable=False),
        sa.Column("address_hash", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        **OPTIONS,
    )


def _add_columns() -> None:
    op.add_column("agents", sa.Column("serial", sa.BigInteger()))
    op.add_column("agents", sa.Column("behind_since", sa.BigInteger()))
    op.add_column("agents", sa.Column("recent", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("attempts", sa.Integer()))
    op.add_column("plan_series", sa.Column("due", sa.BigInteger()))
    op.add_column("plans", sa.Column("outdated", LONG_TEXT))
    op.add_column("sources", sa.Column("role", sa.String(32)))
    op.add_column("sources", sa.Column("due", sa.BigInteger()))
    op.add_column("state", sa.Column("suspended_at", sa.BigInteger()))
    op.execute("UPDATE agents SET serial = (SELECT serial FROM state)")
    op.execute(f"UPDATE state SET suspended_at = {int(time.time())} WHERE suspended")
