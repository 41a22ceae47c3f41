"""Totals as CSV, in which tenants' text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

from analytics.text import spreadsheet_text
from analytics.usage._query import NAMES, UsageQuery
from analytics.usage.ledger._query.totals import Total

_FIGURES = ("quantity", "series", "samples", "coverage", "estimated", "closed", "adjusts")
_ROWS_AT_ONCE = 500


def as_csv(query: UsageQuery, totals: Iterable[Total]) -> Iterator[str]:
    """The CSV in pieces. The first comes only once the query has begun to answer."""
    texts = (*query.labels, "calculation", "unit")
    names = [NAMES[label] for label in query.labels if label in NAMES]
    rows = (
        [
            total["begin"],
            total["end"],
            *(spreadsheet_text(total[name]) for name in texts),
            total["exact"],
            *(total[name] for name in _FIGURES[1:]),
            " ".join(total["marks"]),
            *(spreadsheet_text(total[name]) for name in names),
        ]
        for total in totals
    )
    some = [["begin", "end", *texts, *_FIGURES, "marks", *names], *islice(rows, _ROWS_AT_ONCE)]
    while some:
        piece = io.StringIO()
        csv.writer(piece).writerows(some)
        yield piece.getvalue()
        some = list(islice(rows, _ROWS_AT_ONCE))
