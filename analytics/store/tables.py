"""The tables. Times are seconds since the epoch.

Ids from tenants can be longer than MariaDB will index, so rows are keyed by their hashes.
"""

import hashlib
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

__all__ = [
    "AGENTS",
    "ARRIVALS",
    "AUDIT",
    "CHECKS",
    "HASH",
    "JOBS",
    "LONG_TEXT",
    "MISSING_SERIES",
    "NOTIFICATION_AGENTS",
    "OVERRIDES",
    "OWNERS",
    "PLANS",
    "PLAN_SERIES",
    "POLL_RECORDS",
    "RECEIPTS",
    "RUNS",
    "SAVINGS",
    "SESSIONS",
    "SIGN_INS",
    "SOURCES",
    "STATE",
    "hash_of",
    "required",
    "table",
]

METADATA = sa.MetaData()

HASH = sa.String(32)
LONG_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")


def hash_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def table(name: str, *columns: Any) -> sa.Table:
    # MariaDB's default collation would take two ids that differ in case for one.
    options: dict[str, Any] = {
        f"{dialect}_{key}": value
        for dialect in ("mysql", "mariadb")
        for key, value in (("charset", "utf8mb4"), ("collate", "utf8mb4_bin"))
    }
    return sa.Table(name, METADATA, *columns, sqlite_autoincrement=True, **options)


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


# One row. `serial` counts the changes that agents must hear of.
STATE = table(
    "state",
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("active_plan", sa.Integer),
    required("suspended", sa.Boolean),
    required("serial", sa.BigInteger),
    required("announced", sa.BigInteger),
    required("signing_key", sa.Text),
    sa.Column("suspended_at", sa.BigInteger),
    sa.Column("modes", sa.JSON(none_as_null=True)),
    sa.Column("rotations", sa.JSON(none_as_null=True)),
)

# `head` is the plan's JSON without its series. `replaced` is the plan to roll back to.
# `outdated` caches which series have another profile by now, with a digest of those profiles.
PLANS = table(
    "plans",
    sa.Column("id", sa.Integer, primary_key=True),
    required("created", sa.BigInteger),
    required("origin", sa.Text),
    sa.Column("based_on", sa.Integer),
    required("head", LONG_TEXT),
    required("series", sa.Integer),
    required("tiers", sa.Integer),
    sa.Column("preview", sa.JSON(none_as_null=True)),
    sa.Column("findings", sa.JSON(none_as_null=True)),
    sa.Column("applied", sa.BigInteger),
    sa.Column("applied_by", sa.Text),
    sa.Column("replaced", sa.Integer),
    sa.Column("outdated", LONG_TEXT),
)

# `due` is when the series is next learned.
PLAN_SERIES = table(
    "plan_series",
    sa.Column("plan_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("series_hash", HASH, primary_key=True),
    required("owner_hash", HASH),
    required("resource_id", sa.Text),
    required("meter", sa.Text),
    sa.Column("project_id", sa.Text),
    sa.Column("tier", sa.Text),
    required("relearned", sa.Boolean),
    required("entry", sa.Text),
    required("resource_metadata", sa.JSON),
    sa.Column("due", sa.BigInteger),
    sa.Index("plan_series_by_owner", "plan_id", "owner_hash"),
)

# Series of the active plan that history no longer lists.
MISSING_SERIES = table(
    "missing_series",
    sa.Column("series_hash", HASH, primary_key=True),
    required("since", sa.BigInteger),
)

# Derived overrides follow from profiles. The others are pins and incidents.
OVERRIDES = table(
    "overrides",
    sa.Column("id", sa.Integer, primary_key=True),
    required("derived", sa.Boolean),
    required("created", sa.BigInteger),
    required("created_by", sa.Text),
    sa.Column("until", sa.BigInteger),
    required("entry", LONG_TEXT),
)

# `due` is when the source should next be asked.
SOURCES = table(
    "sources",
    sa.Column("name", sa.String(128), primary_key=True),
    sa.Column("answer", LONG_TEXT),
    sa.Column("synced", sa.BigInteger),
    sa.Column("error", sa.Text),
    sa.Column("role", sa.String(32)),
    sa.Column("due", sa.BigInteger),
)

# `up_to_date` held at the last sync, when the state had `serial`. `refused` is why its report was.
# `retired` is when its node was disabled, by that node's clock.
AGENTS = table(
    "agents",
    sa.Column("name_hash", HASH, primary_key=True),
    required("name", sa.Text),
    required("last_contact", sa.BigInteger),
    sa.Column("plan_id", sa.Integer),
    required("up_to_date", sa.Boolean),
    sa.Column("serial", sa.BigInteger),
    sa.Column("behind_since", sa.BigInteger),
    sa.Column("running", sa.JSON(none_as_null=True)),
    sa.Column("retired", sa.BigInteger),
    sa.Column("refused", sa.Text),
    sa.Column("owners_hash", HASH),
)

# The instances and other owners that each agent polls. `name` is the owner's, or empty.
OWNERS = table(
    "owners",
    sa.Column("name_hash", HASH, primary_key=True),
    sa.Column("owner_hash", HASH, primary_key=True),
    required("owner", sa.Text),
    required("name", sa.Text),
    sa.Index("owners_by_owner", "owner_hash"),
)

# What a polling agent has said of one run. `spans` are the batches between its recent syncs.
RUNS = table(
    "runs",
    sa.Column("run_hash", HASH, primary_key=True),
    *(required(name, sa.BigInteger) for name in ("heard", "ticked")),
    required("agent", sa.Text),
    required("default_interval", sa.Integer),
    *(required(name, sa.JSON) for name in ("counts", "spans")),
)

# What notification agents have had of one run.
RECEIPTS = table(
    "receipts",
    sa.Column("run_hash", HASH, primary_key=True),
    required("heard", sa.BigInteger),
    required("tally", sa.JSON),
)

NOTIFICATION_AGENTS = table(
    "notification_agents",
    sa.Column("name_hash", HASH, primary_key=True),
    required("name", sa.Text),
    required("last_contact", sa.BigInteger),
    required("running", sa.JSON),
    sa.Column("retired", sa.BigInteger),
    sa.Column("witnesses", sa.JSON(none_as_null=True)),
)

# The last check of each link.
CHECKS = table(
    "checks",
    sa.Column("link", sa.String(32), primary_key=True),
    required("at", sa.BigInteger),
    required("result", sa.JSON),
)

# When each meter last came from the ledger's queue.
ARRIVALS = table(
    "arrivals", sa.Column("meter_hash", HASH, primary_key=True), required("at", sa.BigInteger)
)

# The fleet's work on a UTC day.
SAVINGS = table(
    "savings",
    sa.Column("day", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("shadow", sa.Boolean, primary_key=True),
    *(required(name, sa.BigInteger) for name in ("first", "last")),
    sa.Column("counts", sa.JSON),
)

POLL_RECORDS = table(
    "poll_records",
    sa.Column("name_hash", HASH, primary_key=True),
    sa.Column("first_ms", sa.BigInteger, primary_key=True, autoincrement=False),
    required("last", sa.BigInteger),
    required("packed", LONG_TEXT),
    sa.Index("poll_records_by_time", "last"),
)

# `lane` is the job's queue. `turn` is set on a periodic job, so that no two workers both add it.
JOBS = table(
    "jobs",
    sa.Column("id", sa.Integer, primary_key=True),
    required("kind", sa.String(32)),
    required("lane", sa.String(32)),
    sa.Column("turn", sa.String(191), unique=True),
    required("arguments", sa.JSON),
    required("state", sa.String(16)),
    required("created", sa.BigInteger),
    required("created_by", sa.Text),
    sa.Column("worker", sa.Text),
    sa.Column("heartbeat", sa.BigInteger),
    sa.Column("finished", sa.BigInteger),
    sa.Column("result", sa.JSON(none_as_null=True)),
    sa.Column("error", sa.Text),
    sa.Column("attempts", sa.Integer),
    sa.Index("jobs_by_state", "state", "lane"),
)

AUDIT = table(
    "audit",
    sa.Column("id", sa.Integer, primary_key=True),
    required("at", sa.BigInteger),
    required("actor", sa.Text),
    required("action", sa.String(32)),
    required("subject", LONG_TEXT),
    required("reason", sa.Text),
)

# The console's open sessions.
SESSIONS = table(
    "sessions",
    sa.Column("cookie_hash", HASH, primary_key=True),
    required("until", sa.BigInteger),
)

# Recent attempts to sign in that have failed, or have not yet succeeded.
SIGN_INS = table(
    "sign_ins",
    sa.Column("id", sa.Integer, primary_key=True),
    required("at", sa.BigInteger),
    required("account_hash", HASH),
    required("address_hash", HASH),
)
