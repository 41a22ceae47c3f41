"""The account of batches, in the place of the hold, drift and agents' samples of readings."""

import sqlalchemy as sa
from alembic import op

from analytics.store.migrations.versions.v0005_rollout import create_table

revision = "0006"
down_revision = "0005"

_DROPPED = {"state": ("hold",), "plans": ("outline",), "agents": ("report", "recent", "seen")}
_COUNTS = ("samples", "polls", "calls")
_SAVINGS = (*(f"stock_{name}" for name in _COUNTS), *_COUNTS, "wrong_fleet", "wrong_own")


def upgrade() -> None:
    _fold_savings()
    _return_to_shadow()
    for table, names in (_DROPPED | {"savings": _SAVINGS}).items():
        for name in names:
            op.drop_column(table, name)
    op.drop_table("drifts")
    op.add_column("agents", sa.Column("refused", sa.Text))
    op.add_column("agents", sa.Column("owners_hash", sa.String(32)))
    op.add_column("notification_agents", sa.Column("witnesses", sa.JSON))
    # These are reported or found again within a minute, in their new forms.
    op.execute("UPDATE agents SET running = NULL")
    op.execute("DELETE FROM notification_agents")
    op.execute("DELETE FROM checks")
    op.execute("DELETE FROM jobs WHERE kind = 'verify' AND finished IS NULL")
    run, times = {"run_hash": sa.String(32)}, dict.fromkeys(("heard", "ticked"), sa.BigInteger)
    of_run = {"agent": sa.Text, "default_interval": sa.Integer, "counts": sa.JSON, "spans": sa.JSON}
    create_table("runs", run, times | of_run)
    create_table("receipts", run, {"heard": sa.BigInteger, "tally": sa.JSON})
    create_table(
        "owners",
        dict.fromkeys(("name_hash", "owner_hash"), sa.String(32)),
        {"owner": sa.Text, "name": sa.Text},
    )
    op.create_index("owners_by_owner", "owners", ["owner_hash"])


def _return_to_shadow() -> None:
    """Older plans aggregate followers unasked, and "live" did not mean giving up detail."""
    state = sa.table("state", sa.column("modes", sa.JSON))
    has_plans = sa.exists().select_from(sa.table("plans"))
    everywhere = [{"by": "host", "glob": "*", "mode": "shadow"}]
    op.get_bind().execute(sa.update(state).where(has_plans).values(modes=everywhere))


def _fold_savings() -> None:
    op.add_column("savings", sa.Column("counts", sa.JSON))
    names = ("day", "shadow", *_SAVINGS)
    savings = sa.table("savings", sa.column("counts", sa.JSON), *map(sa.column, names))
    for row in op.get_bind().execute(sa.select(savings)).mappings().all():
        # Errors were counted only in shadow mode.
        counts = {name: row[name] for name in _SAVINGS if row["shadow"] or "wrong" not in name}
        day = sa.update(savings).filter_by(day=row["day"], shadow=row["shadow"])
        op.get_bind().execute(day.values(counts=counts))
