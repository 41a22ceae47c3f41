"""What a month was billed, and what it comes to with its adjustments, credits and debits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sqlalchemy as sa

from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.database import LedgerState
from analytics.usage.ledger.totals import Total, Totals
from analytics.usage.query import UsageQuery
from analytics.usage.rules.calculations import ENTERED


class Balance(NamedTuple):
    billed: Fraction
    new_total: Fraction


class Balances:
    """One month's balances, for a query's labels and under its filters."""

    def __init__(
        self,
        connection: sa.Connection,
        state: LedgerState,
        calendar: BillingCalendar,
        query: UsageQuery,
        month: int,
    ) -> None:
        filters = {key: each for key, each in query.filters.items() if key != "calculation"}
        end = calendar.end(Period.MONTH, month)
        own = replace(
            query, begin=month, end=end, period=None, filters=filters, adjusts=(), marks=0
        )
        last = calendar.end(Period.MONTH, max(month, state.closed_until))
        self._labels = query.labels

        def totals(asked: UsageQuery) -> Iterable[Total]:
            return Totals(connection, state, calendar, asked, last).each()

        self._billed = self._by_calculation(t for t in totals(own) if not t["adjusts"])
        self._adjusted = self._by_calculation(totals(replace(own, end=last, adjusts=(month,))))

    def units(self) -> list[str]:
        return sorted({key[-1] for key in (*self._billed, *self._adjusted)})

    def of(self, total: Total) -> Balance:
        """That of a total's labels, unit and calculation. A credit's is that of the largest."""
        key = self._key(total)
        billed, adjusted = self._billed[key], self._adjusted[key]
        names = [total["calculation"]]
        if names[0] in ENTERED:
            names = [name for name in {*billed, *adjusted} if name not in ENTERED] or [""]
        name = max(names, key=lambda each: billed[each] + adjusted[each])
        changes = sum(adjusted[each] for each in (name, *ENTERED))
        return Balance(billed[name], billed[name] + changes)

    def _key(self, total: Total) -> tuple[str, ...]:
        return tuple(total[name] for name in (*self._labels, "unit"))

    def _by_calculation(
        self, totals: Iterable[Total]
    ) -> dict[tuple[str, ...], dict[str, Fraction]]:
        found: dict[tuple[str, ...], dict[str, Fraction]]
        found = defaultdict(lambda: defaultdict(Fraction))
        for total in totals:
            found[self._key(total)][total["calculation"]] += Fraction(total["exact"] or 0)
        return found
