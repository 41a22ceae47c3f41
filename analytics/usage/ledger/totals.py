"""Totals from the fewest rows: whole months, then whole days, then hours.

An hour that it has asked for is always given as it was then. What changes in it later is posted,
as is any adjustment, credit or debit, and goes with the next hour that it has not asked for.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import groupby
from operator import add
from typing import Any

import sqlalchemy as sa

from analytics.store.usage_tables import LINES, POSTINGS, ROWS, sum_of_amounts
from analytics.usage.amounts import SECOND, as_decimal, as_number
from analytics.usage.calculation import Foldable
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.database import Ledger, LedgerState
from analytics.usage.marks import AdjustmentCause, Mark, names_of_causes, names_of_marks
from analytics.usage.query import LABELS, METADATA, UsageQuery
from analytics.usage.rules.calculations import Additive, find_calculation, quantity_of
from analytics.usage.rules.periods import UsageAggregate, merged
from analytics.usage.rules.readings import ChargeMethod
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time

Total = dict[str, Any]

_FINEST_LAST = (Period.MONTH, Period.DAY, Period.HOUR)


class Totals:
    """A query's totals: each series' own quantity over the time, added up across series."""

    def __init__(
        self,
        connection: sa.Connection,
        state: LedgerState,
        calendar: BillingCalendar,
        query: UsageQuery,
        now: int,
    ) -> None:
        self._connection = connection
        self._state = state
        self._calendar = calendar
        self._query = query
        self._now = now
        # A key of metadata may be any text, so its column gets a number.
        self._columns = {
            name: name if name in LABELS else f"metadata_{number}"
            for number, name in enumerate(query.labels)
        }
        self._keys = ("begin", *self._columns.values(), *ChargeMethod._fields, "adjusts")
        self._rows = self._labelled_rows()

    def each(self) -> Generator[Total, None, None]:
        """The totals by period and then by label, with one in memory at a time."""
        rows = self._rows
        # The database adds up what it can. Other rows come one by one, together by series.
        apart = [rows.c.series_apart, rows.c.line_apart, rows.c.part_apart]
        keys = [*(rows.c[key] for key in self._keys), *apart]
        query = sa.select(
            *keys,
            *_sums(rows, self._connection.dialect),
            sa.func.max(rows.c.estimated).label("estimated"),
            sa.func.count(rows.c.series_hash.distinct()).label("series"),
        )
        query = query.group_by(*keys).order_by(*keys).execution_options(yield_per=2000)
        names = ("begin", *self._columns, *self._keys[1 + len(self._columns) :])
        with self._connection.execute(query) as found:
            for key, group in groupby(found, lambda row: row[: len(self._keys)]):
                yield self._total(dict(zip(names, key, strict=True)), group)

    def count(self) -> int:
        groups = sa.select(*(self._rows.c[key] for key in self._keys)).distinct().subquery()
        return self._connection.execute(sa.select(sa.func.count()).select_from(groups)).scalar_one()

    def _total(self, key: Total, rows: Iterable[Sequence[Any]]) -> Total:
        method = ChargeMethod(key["calculation"], key["unit"], key.pop("factor"))
        calculation, adjusts = find_calculation(method.calculation), key.pop("adjusts")
        is_added = adjusts or isinstance(calculation, Additive)
        amounts, series, samples, covered, estimated = [], 0, 0, 0, False
        lifetime = marks = 0
        begin, end = self._span(key.pop("begin"))
        place = len(self._keys)
        for _, group in groupby(rows, lambda row: row[place]):
            parts = [row[place + 3 :] for row in group]
            aggregate = merged(map(_aggregate_of, parts), calculation)
            amounts.append(aggregate.amount if is_added else aggregate.finished(calculation))
            series, samples = series + parts[0][-1], samples + aggregate.samples
            covered, marks = covered + aggregate.covered, marks | aggregate.marks
            lifetime += aggregate.lifetime or 0
            is_bound = len(parts) > 1 and not isinstance(calculation, Foldable)
            estimated = estimated or is_bound or any(part[-2] for part in parts)
        if begin < self._state.first_rules_until:
            # Release 0.1.0 knew no lifetimes.
            lifetime = series * max(min(end, self._now) - begin, 1) * SECOND
        known = [amount for amount in amounts if amount is not None]
        quantity = quantity_of(sum(known), method) if known else None
        return {
            "begin": format_time(begin),
            "end": format_time(end),
            **key,
            **_written(quantity),
            "series": series,
            "samples": samples,
            "coverage": None if adjusts else min(covered / (lifetime or 1), 1.0),
            "estimated": estimated,
            "closed": end <= self._state.closed_until,
            "adjusts": self._calendar.name_of_month(adjusts) if adjusts else None,
            "marks": names_of_marks(marks),
            "causes": names_of_causes(marks),
        }

    def _span(self, begin: int) -> tuple[int, int]:
        period, end = self._query.period, self._query.end
        return begin, min(self._calendar.end(period, begin), end) if period else end

    def _labelled_rows(self) -> sa.Subquery:
        query, rows = self._query, self._chosen_rows()
        month = self._calendar.around(Period.MONTH, query.begin)
        # Otherwise a line has about one row in each total, and there is nothing to add.
        if query.period is None and (query.begin, query.end) != month:
            rows = self._added_by_line(rows)

        def apart(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
            return sa.case((~LINES.c.additive & (rows.c.adjusts == 0), column))

        labelled = self._of_chosen_lines(
            rows,
            *(rows.c[name] for name in ("begin", "adjusts", *UsageAggregate._fields[:-1])),
            _marks(rows),
            *(label_column(name).label(column) for name, column in self._columns.items()),
            *(LINES.c[name] for name in (*ChargeMethod._fields, "series_hash")),
            sa.cast(LINES.c.estimated, sa.Integer).label("estimated"),
            apart(LINES.c.series_hash).label("series_apart"),
            apart(rows.c.line_id).label("line_apart"),
            apart(rows.c.part).label("part_apart"),
        )
        if not query.marks:
            return labelled
        rows = self._chosen_rows()
        found = self._of_chosen_lines(rows, LINES.c.series_hash, rows.c.begin, _marks(rows))
        marked = sa.select(found.c.series_hash, found.c.begin)
        marked = marked.where(found.c.marks.bitwise_and(query.marks) != 0)
        own = sa.tuple_(labelled.c.series_hash, labelled.c.begin)
        return sa.select(labelled).where(own.in_(marked)).subquery()

    def _added_by_line(self, rows: sa.Subquery) -> sa.Subquery:
        """The rows summed by line id, which is far quicker than grouping by labels."""
        part = sa.case(
            (LINES.c.additive | (rows.c.adjusts != 0), 0),
            # Means add up too, if all or none of them are weighted by time.
            (LINES.c.calculation == "mean", sa.case((rows.c.weight > 0, 1), else_=0)),
            else_=rows.c.part,
        )
        others = (column for column in rows.c if column.name != "part")
        rows = self._of_chosen_lines(rows, *others, part.label("part"))
        keys = [rows.c[name] for name in ("line_id", "begin", "adjusts", "part")]
        return sa.select(*keys, *_sums(rows, self._connection.dialect)).group_by(*keys).subquery()

    def _of_chosen_lines(self, rows: sa.Subquery, *columns: sa.ColumnElement[Any]) -> sa.Subquery:
        query = self._query
        conditions: list[sa.ColumnElement[bool]]
        conditions = [label_column(name).in_(values) for name, values in query.filters.items()]
        if query.project is not None:
            conditions.append(LINES.c.project_id == query.project)
        joined = sa.select(*columns).join_from(rows, LINES, rows.c.line_id == LINES.c.id)
        return joined.where(*conditions).subquery()

    def _chosen_rows(self) -> sa.Subquery:
        query = self._query
        is_adjustment = ROWS.c.adjusts != 0
        periods = _FINEST_LAST[_FINEST_LAST.index(query.period or Period.MONTH) :]
        tiles = [
            _starting(*tile) & ~is_adjustment
            for tile in self._tiles(periods, query.begin, query.end)
        ]
        adjustments = _starting(Period.MONTH, query.begin, query.end) & is_adjustment
        chosen = sa.select(
            self._begin_of_group().label("begin"),
            *(ROWS.c[name] for name in ("line_id", "adjusts", *UsageAggregate._fields[:-1])),
            sa.func.coalesce(ROWS.c.marks, 0).label("marks"),
            ROWS.c.start.label("part"),
        )
        if query.adjusts:
            return chosen.where(adjustments, ROWS.c.adjusts.in_(query.adjusts)).subquery()
        return chosen.where(sa.or_(*tiles, adjustments)).subquery()

    def _begin_of_group(self) -> sa.ColumnElement[int]:
        period, begin, end = self._query.period, self._query.begin, self._query.end
        if period is None:
            return sa.literal(begin, sa.BigInteger)
        first, last = self._calendar.ceiling(period, begin), self._calendar.start(period, end)
        start = ROWS.c.start
        return sa.case((start < first, begin), (start >= last, last), else_=start)

    def _tiles(
        self, periods: tuple[Period, ...], begin: int, end: int
    ) -> Iterator[tuple[Period, int, int]]:
        if begin >= end:
            return
        period, finer = periods[0], periods[1:]
        first, last = self._calendar.ceiling(period, begin), self._calendar.start(period, end)
        if first >= last:
            yield from self._tiles(finer, begin, end)
            return
        self._require_kept(period, first)
        yield from self._tiles(finer, begin, first)
        yield period, first, last
        yield from self._tiles(finer, last, end)

    def _require_kept(self, period: Period, start: int) -> None:
        if start < (kept := getattr(self._state, f"{period}_from")):
            coarser = {Period.HOUR: ", or for whole days", Period.DAY: ", or for whole months"}
            raise TieredError(
                f"usage by the {period} is kept only from {self._calendar.name_of_month(kept)} on",
                f"Ask for a later time{coarser.get(period, '')}",
            )


def _marks(rows: sa.Subquery) -> sa.Label[int]:
    no_project = sa.case((LINES.c.project_id == "", int(Mark.NO_PROJECT)), else_=0)
    return rows.c.marks.bitwise_or(no_project).label("marks")


def _sums(rows: sa.Subquery, dialect: sa.Dialect) -> list[sa.Label[int]]:
    """The sums, in the order of an aggregate's fields."""
    marks, bits = rows.c.marks, (*Mark, *AdjustmentCause)
    return [
        sa.func.sum(rows.c.samples).label("samples"),
        sa.func.sum(rows.c.covered).label("covered"),
        sum_of_amounts(rows.c.amount, dialect).label("amount"),
        sa.func.sum(rows.c.weight).label("weight"),
        sa.func.sum(rows.c.lifetime).label("lifetime"),
        # SQLite has no aggregate for bitwise or.
        reduce(add, (sa.func.max(marks.bitwise_and(int(bit))) for bit in bits)).label("marks"),
    ]


def _aggregate_of(sums: Sequence[Any]) -> UsageAggregate:
    samples, covered, amount, weight, lifetime, marks = sums[:6]
    return UsageAggregate(
        int(samples), int(covered), amount, int(weight), int(lifetime or 0), int(marks)
    )


def label_column(name: str) -> sa.ColumnElement[str]:
    if name in (*LABELS, "calculation", "unit"):
        return LINES.c[name]
    return sa.func.coalesce(LINES.c.metadata[name.removeprefix(METADATA)].as_string(), "")


def _starting(period: Period, begin: int, end: int) -> sa.ColumnElement[bool]:
    return (ROWS.c.period == str(period)) & (ROWS.c.start >= begin) & (ROWS.c.start < end)


def _written(quantity: Fraction | None) -> Total:
    if quantity is None:
        return {"quantity": None, "exact": None}
    return {"quantity": as_number(quantity), "exact": as_decimal(quantity)}


def rate(
    ledger: Ledger, begin: int, end: int, meter: str, project_id: str | None, labels: Sequence[str]
) -> dict[str, Any]:
    """The quantities of the hours that start in this time, for each set of these labels."""
    _note_asked(ledger, begin, end)
    own = [LINES.c.meter == meter, *([LINES.c.project_id == project_id] if project_id else [])]
    keys = [LINES.c[name] for name in ChargeMethod._fields] + list(map(label_column, labels))
    with ledger.reading() as (connection, state):

        def found(table: sa.Table, *which: sa.ColumnElement[bool]) -> Sequence[Any]:
            lines = sa.select(table.c.amount, *keys).join_from(
                table, LINES, table.c.line_id == LINES.c.id
            )
            return connection.execute(lines.where(*own, *which)).all()

        is_hour = ROWS.c.period == str(Period.HOUR)
        hours = found(ROWS, is_hour, ROWS.c.start.between(begin, end - 1))
        since = found(POSTINGS, POSTINGS.c.concerns.between(begin, end - 1))
        posted = found(POSTINGS, POSTINGS.c.booked.between(begin, end - 1))
        has_earlier = sa.select(ROWS.c.start).where(is_hour, ROWS.c.start < end).limit(1)
        is_before = end <= state.rated_from and connection.scalar(has_earlier) is None
    amounts: dict[tuple[str, ...], int] = defaultdict(int)
    for rows, sign in ((hours, 1), (since, -1), (posted, 1)):
        for amount, *key in rows:
            if amount is not None:
                amounts[tuple(key)] += sign * amount
    return {
        "is_kept": not is_before and begin >= state.month_from,
        "calculations": sorted({row.calculation for row in hours}),
        "quantities": [
            {
                "calculation": key[0],
                "unit": key[1],
                "exact": as_decimal(quantity_of(amount, ChargeMethod(*key[:3]))),
                "labels": dict(zip(labels, key[3:], strict=True)),
            }
            for key, amount in sorted(amounts.items())
        ],
    }


def _note_asked(ledger: Ledger, begin: int, end: int) -> None:
    with ledger.reading() as (_, state):
        if end <= (state.rated_until or 0):
            return
    with ledger.changing() as (connection, state):
        until = max(end, state.rated_until or 0)
        ledger.update(connection, rated_from=state.rated_from or begin, rated_until=until)
