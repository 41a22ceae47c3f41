"""What each part is running with, hosts' modes, savings by day, and rotations of the key."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from analytics.store.migrations.versions.v0001_first_tables import OPTIONS

revision = "0005"
down_revision = "0004"

_ADDED: dict[str, dict[str, Any]] = {
    "state": {"hold": sa.Text, "modes": sa.JSON, "rotations": sa.JSON},
    "plans": {"outline": sa.JSON},
    "agents": {"running": sa.JSON, "seen": sa.JSON, "retired": sa.BigInteger},
}
_COUNTS = ("samples", "polls", "calls")


def upgrade() -> None:
    for table, columns in _ADDED.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.execute("UPDATE state SET hold = 'no notification agent reports'")
    create_table(
        "notification_agents",
        {"name_hash": sa.String(32)},
        {"name": sa.Text, "last_contact": sa.BigInteger, "running": sa.JSON},
        sa.Column("retired", sa.BigInteger),
    )
    create_table("checks", {"link": sa.String(32)}, {"at": sa.BigInteger, "result": sa.JSON})
    create_table("arrivals", {"meter_hash": sa.String(32)}, {"at": sa.BigInteger})
    counts = (*(f"stock_{name}" for name in _COUNTS), *_COUNTS, "wrong_fleet", "wrong_own")
    create_table(
        "savings",
        {"day": sa.BigInteger, "shadow": sa.Boolean},
        {"first": sa.BigInteger, "last": sa.BigInteger} | dict.fromkeys(counts, sa.Double),
    )


def create_table(table: str, key: dict[str, Any], required: dict[str, Any], *optional: Any) -> None:
    op.create_table(
        table,
        *(
            sa.Column(name, kind, primary_key=True, autoincrement=False)
            for name, kind in key.items()
        ),
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        *optional,
        **OPTIONS,
    )
