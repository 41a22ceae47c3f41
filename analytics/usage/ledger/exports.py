"""Totals as CSV, in which tenants' text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from analytics.text import spreadsheet_text
from analytics.usage.calendar import BillingCalendar
from analytics.usage.ledger.totals import Total
from analytics.usage.query import NAMES, UsageQuery
from ceilometer_tiered.core.times import parse_time

_FIGURES = ("quantity", "series", "samples", "coverage", "estimated", "closed", "adjusts")
_ROWS_AT_ONCE = 500


def as_csv(query: UsageQuery, totals: Iterable[Total], calendar: BillingCalendar) -> Iterator[str]:
    """The CSV in pieces. The first comes only once the query has begun to answer."""
    texts = (*query.labels, "calculation", "unit")
    names = [NAMES[label] for label in query.labels if label in NAMES]

    @lru_cache(maxsize=16)
    def period(begin: str, end: str) -> str:
        return calendar.name_of(parse_time(begin), parse_time(end))

    rows = (
        [
            total["begin"],
            total["end"],
            *(spreadsheet_text(total[name]) for name in texts),
            total["exact"],
            *(total[name] for name in _FIGURES[1:]),
            period(total["begin"], total["end"]),
            " ".join(total["marks"]),
            *(spreadsheet_text(total[name]) for name in names),
        ]
        for total in totals
    )
    header = ["begin", "end", *texts, *_FIGURES, "period", "marks", *names]
    some = [header, *islice(rows, _ROWS_AT_ONCE)]
    while some:
        piece = io.StringIO()
        csv.writer(piece).writerows(some)
        yield piece.getvalue()
        some = list(islice(rows, _ROWS_AT_ONCE))
