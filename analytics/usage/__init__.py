"""Usage: billing periods, exact amounts and queries. Quick to import, for --help.

`rules` turns readings into rows, and `ledger` keeps them. `calculation` is for plugins, and
`collector` is CloudKitty's.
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
