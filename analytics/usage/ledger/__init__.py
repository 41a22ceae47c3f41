"""The usage ledger: taking samples in, answering queries, closing months and auditing them."""

from analytics.usage._aggregate.calculations import find_calculation
from analytics.usage._aggregate.external import Calculations
from analytics.usage.ledger._admin.audit import Audit, audit
from analytics.usage.ledger._admin.backfill import backfill
from analytics.usage.ledger._admin.backup import back_up, restore
from analytics.usage.ledger._admin.closing import backlog, checksum, doubts, earlier_open_month
from analytics.usage.ledger._admin.corrections import Corrections, rework_waiting
from analytics.usage.ledger._admin.retention import Retention, expire
from analytics.usage.ledger._ingest.charging import Charging
from analytics.usage.ledger._ingest.folding import fold, refresh
from analytics.usage.ledger._ingest.intake import MARKER, SampleReceiver
from analytics.usage.ledger._ingest.settling import settle
from analytics.usage.ledger._ledger import Ledger, State
from analytics.usage.ledger._offline.captures import Captures
from analytics.usage.ledger._offline.compute import Computation
from analytics.usage.ledger._query.spreadsheet import as_csv
from analytics.usage.ledger._query.totals import Totals

__all__ = [
    "MARKER",
    "Audit",
    "Calculations",
    "Captures",
    "Charging",
    "Computation",
    "Corrections",
    "Ledger",
    "Retention",
    "SampleReceiver",
    "State",
    "Totals",
    "as_csv",
    "audit",
    "back_up",
    "backfill",
    "backlog",
    "checksum",
    "doubts",
    "earlier_open_month",
    "expire",
    "find_calculation",
    "fold",
    "refresh",
    "restore",
    "rework_waiting",
    "settle",
]
