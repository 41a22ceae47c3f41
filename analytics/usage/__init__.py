"""Usage: billing periods, exact amounts and queries. Quick to import, for --help.

`ledger` keeps usage, and `calculation` is for plugins.
"""

from analytics.usage.amounts import as_decimal, as_number
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.query import NAMES, UsageQuery, parse_query

__all__ = [
    "NAMES",
    "BillingCalendar",
    "Period",
    "UsageQuery",
    "as_decimal",
    "as_number",
    "parse_query",
]
