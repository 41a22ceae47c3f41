"""Closing a month, and working it out again from its samples to compare that with its rows."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from analytics.common.parallel import progress
from analytics.store.tables import hash_of
from analytics.store.usage_tables import (
    BLOCKS,
    CLOSINGS,
    EVIDENCE,
    INBOX,
    LINES,
    PENDING,
    QUEUE,
    ROWS,
    SERIES,
)
from analytics.usage.amounts import SECOND, as_decimal
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.blocks import load_timeline
from analytics.usage.ledger.database import Ledger, LedgerState, rules_of
from analytics.usage.ledger.rows import LedgerRows, SeriesRows, Slot
from analytics.usage.ledger.settling import adjustments, billed_for
from analytics.usage.marks import names_of_marks
from analytics.usage.rules.calculations import find_calculation, quantity_of
from analytics.usage.rules.periods import Edition, Finder, MonthUsage, Timeline, UsageAggregate
from analytics.usage.rules.readings import RowLabels
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import HOUR, MINUTE, format_time

# Markers are sent each minute.
_QUEUE_BEHIND = 5 * MINUTE


def earlier_open_month(connection: sa.Connection, state: LedgerState, month: int) -> int | None:
    between = ROWS.c.start.between(state.closed_until, month - 1)
    earliest = sa.select(sa.func.min(ROWS.c.start)).filter_by(period=str(Period.MONTH))
    pending = sa.select(sa.func.min(PENDING.c.month)).where(
        PENDING.c.month.between(state.closed_until, month - 1)
    )
    found = connection.scalar(earliest.where(between)), connection.scalar(pending)
    return min(filter(None, found), default=None)


def backlog(connection: sa.Connection, end: int, now: int, has_queue: bool) -> Iterator[str]:
    """Whatever may yet change the usage before this time."""
    read_until = connection.execute(sa.select(QUEUE.c.read_until)).scalar_one()
    if has_queue and read_until < max(end, now - _QUEUE_BEHIND):
        known = f"only up to {format_time(read_until)}" if read_until else "by no consumer yet"
        yield f"the queue has been read {known}"
    # The first sample after the end completes the last interval.
    early = sa.select(sa.func.sum(INBOX.c.samples)).where(INBOX.c.oldest < end + HOUR)
    if samples := connection.scalar(early):
        yield f"up to {samples} samples are waiting to be folded"
    unsettled = sa.select(sa.func.count()).select_from(PENDING).where(PENDING.c.month < end)
    if series := connection.scalar(unsettled):
        yield f"{series} series are waiting for a calculation or an adjustment"
    waiting = (
        SERIES.c.rework.is_not(None)
        | (SERIES.c.stale < end)
        | (SERIES.c.due < min(end, now - HOUR))
    )
    if series := connection.scalar(sa.select(sa.func.count()).select_from(SERIES).where(waiting)):
        yield f"{series} series are waiting to be worked out again"


def checksum(connection: sa.Connection, month: int) -> str:
    """SHA-256 over the sorted SHA-256s of the month's rows, so that no database's order matters."""
    # What release 0.1.0 did not have is left out too, but for any metadata, which comes last.
    left_out = {
        "id",
        "series_hash",
        "additive",
        "period",
        "line_id",
        "metadata",
        "lifetime",
        "marks",
    }
    labels, figures = ([c for c in table.c if c.name not in left_out] for table in (LINES, ROWS))
    query = (
        sa.select(*labels, *figures, LINES.c.metadata)
        .join_from(ROWS, LINES, ROWS.c.line_id == LINES.c.id)
        .where(ROWS.c.period == str(Period.MONTH), ROWS.c.start == month)
    )
    found = (list(row if row.metadata else row[:-1]) for row in connection.execute(query))
    rows = (json.dumps(row, sort_keys=True).encode() for row in found)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(r).digest() for r in rows))).hexdigest()


@dataclass
class Audit:
    """An audit's findings. `checksum_holds` is None for a month that has no closing."""

    checksum_holds: bool | None = None
    series: int = 0
    rows: int = 0
    without_evidence: int = 0
    pending: int = 0
    differences: list[str] = field(default_factory=list)


def audit(ledger: Ledger, month: int, selector: Selector, find: Finder) -> Audit:
    result = Audit()
    with ledger.reading() as (connection, state):
        if recorded := connection.scalar(sa.select(CLOSINGS.c.checksum).filter_by(month=month)):
            result.checksum_holds = recorded == checksum(connection, month)
        auditor = _Auditor(connection, state, ledger.calendar, month, find)
        pending = set(connection.scalars(sa.select(PENDING.c.series_hash).filter_by(month=month)))
        waiting = sa.select(SERIES.c.series_hash).where(
            SERIES.c.stale.is_not(None) | SERIES.c.rework.is_not(None)
        )
        if month >= state.closed_until:
            pending |= set(connection.scalars(waiting))
        is_unfolded = state.second_rules_until is None
        chosen = [s for s in auditor.series() if selector.matches(Facts(s), owner_of(s[0]))]
        for series in progress(chosen, "auditing", "series"):
            if hash_of(*series) in pending or (is_unfolded and month >= state.closed_until):
                result.pending += 1
            elif not auditor.has_evidence(series):
                result.without_evidence += 1
            else:
                result.series += 1
                for problem in auditor.compare(series):
                    result.rows += 1
                    result.differences += [problem] if problem else []
    return result


class _Auditor:
    def __init__(
        self,
        connection: sa.Connection,
        state: LedgerState,
        calendar: BillingCalendar,
        month: int,
        find: Finder,
    ) -> None:
        self._connection = connection
        self._state = state
        self._calendar = calendar
        self._month = month
        self._end = calendar.end(Period.MONTH, month)
        self._find = find
        self._rules = rules_of(state, month)
        periods = [period for period in Period if month >= getattr(state, f"{period}_from")]
        self._bounds = {period: calendar.bounds(period, month, self._end) for period in periods}

    def series(self) -> list[SeriesKey]:
        """Those with rows, and those with samples, in case their rows are what is missing."""
        sampled = sa.select(BLOCKS.c.series_hash).where(
            BLOCKS.c.day.between(self._month, self._end - 1)
        )
        billed = sa.select(ROWS.c.line_id).filter_by(
            period=str(Period.MONTH), start=self._month, adjusts=0
        )
        query = sa.select(LINES.c.resource_id, LINES.c.meter).where(
            LINES.c.id.in_(billed) | LINES.c.series_hash.in_(sampled)
        )
        return sorted({SeriesKey(*row) for row in self._connection.execute(query)})

    def has_evidence(self, series: SeriesKey) -> bool:
        if self._month >= self._state.sealed_until:
            return True
        kept = sa.select(EVIDENCE.c.since).filter_by(series_hash=hash_of(*series))
        since = self._connection.scalar(kept)
        return since is not None and self._month >= max(since, self._state.evidence_from)

    def compare(self, series: SeriesKey) -> Iterator[str | None]:
        """For each row, what is wrong with it."""
        timeline = load_timeline(self._connection, self._state, series, self._month, self._end)
        later = self._calendar.starts(Period.MONTH, self._month, self._state.closed_until + 1)
        starts = {period: bounds[:-1] for period, bounds in self._bounds.items()}
        starts[Period.MONTH] = [self._month, *later]
        series_rows = LedgerRows(self._connection, [series], starts).of(series)
        # A closed month's rows come from the readings that were there when it closed.
        is_closed = self._month < self._state.closed_until
        in_time = self._usage(timeline.at_closing(self._month) if is_closed else timeline)
        for period, bounds in self._bounds.items():
            worked_out = in_time.rows(bounds, in_time.methods())
            held = {
                (line, start): aggregate
                for start in bounds[:-1]
                for line, aggregate in series_rows[Slot(period, start)].items()
            }
            for key in sorted(held.keys() | worked_out.keys()):
                where = f"{series}, the {period} of {format_time(key[1])}"
                yield _describe_difference(where, key[0], held.get(key), worked_out.get(key))
        if is_closed:
            yield from self._compare_adjustments(timeline, series_rows)

    def _compare_adjustments(
        self, timeline: Timeline, series_rows: SeriesRows
    ) -> Iterator[str | None]:
        billed = billed_for(series_rows, self._month, self._state.closed_until + 1)
        usage = self._usage(timeline)
        owed = usage.rows([self._month, self._end], usage.methods())
        lacking = adjustments(owed, billed)
        if self._rules is Edition.FIRST and not adjustments(owed, billed, by_row=True):
            lacking = {}
        for line, aggregate in lacking.items():
            quantity = as_decimal(quantity_of(aggregate.amount or 0, line.method))
            yield (
                f"{timeline.series}, the month with its adjustments, {line.method.calculation}: "
                f"the samples give {quantity} more, and are {aggregate.samples} more"
            )
        yield from (None for line in billed.adjusted if line not in lacking)

    def _usage(self, timeline: Timeline) -> MonthUsage:
        return MonthUsage(timeline, self._calendar, self._month, self._find, self._rules)


def _describe_difference(
    where: str, line: RowLabels, held: UsageAggregate | None, worked_out: UsageAggregate | None
) -> str | None:
    def told(aggregate: UsageAggregate | None) -> str:
        if aggregate is None:
            return "no row"
        amount = aggregate.finished(find_calculation(line.method.calculation))
        quantity = as_decimal(quantity_of(amount or 0, line.method))
        marks = "".join(f", {name}" for name in names_of_marks(aggregate.marks))
        seconds = aggregate.covered // SECOND
        return f"{quantity} from {aggregate.samples} samples over {seconds} s{marks}"

    if held == worked_out:
        return None
    what = f"{where}, {line.method.calculation}"
    return f"{what}: the ledger has {told(held)}, and the samples give {told(worked_out)}"
