"""The usage ledger: taking samples in, answering queries, closing months and auditing them."""

from analytics.usage.ledger.audit import Audit, audit
from analytics.usage.ledger.backfill import backfill
from analytics.usage.ledger.backup import back_up, restore
from analytics.usage.ledger.captures import Captures
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.closing import backlog, checksum, doubts, earlier_open_month
from analytics.usage.ledger.compute import Computation
from analytics.usage.ledger.corrections import Corrections, rework_waiting
from analytics.usage.ledger.database import Ledger, State
from analytics.usage.ledger.exports import as_csv
from analytics.usage.ledger.folding import fold, refresh
from analytics.usage.ledger.intake import MARKER, SampleReceiver
from analytics.usage.ledger.retention import Retention, expire
from analytics.usage.ledger.settling import settle
from analytics.usage.ledger.totals import Totals
from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.external import Calculations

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
