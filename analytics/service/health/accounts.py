"""The account of every batch: what polling agents sent, against what each sink has.

Batches are numbered within an agent's run. Each sync says how many there have been, which marks off
a span of them, and notification agents send a receipt for each. Only the service's clock is used.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.context import Context
from analytics.service.health.problems import Link, LinkProblem
from analytics.service.results import Json, time_or_none
from analytics.store.database import put
from analytics.store.tables import RECEIPTS, RUNS, hash_of
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.delivery.states import BatchReceipt, PollerState
from ceilometer_tiered.diagnostics import listing

# Seconds that a report may take on a busy bus.
SLACK = 5

_MOST_SPANS = 200
_MOST_RANGES = 1000
_MOST_SINKS = 100


@dataclass(frozen=True)
class Account:
    """Of one run. `overdue` and `short` are of its latest batches, and so clear once mended."""

    agent: str
    counts: Json
    # Whether any batch has had the time to arrive.
    is_judged: bool
    received: int
    newest: int | None
    lost_batches: int
    sinks: dict[str, Json]
    overdue: bool
    short: list[str]
    stalled_since: int | None

    def describe(self) -> replies.AgentReadings:
        return {
            "taken": self.counts["readings"],
            "batched": self.counts["batched"],
            "received": self.received,
            "lost_batches": self.lost_batches,
            "sinks": {
                name: {"offered": each["offered"], "taken": each["taken"]}
                for name, each in self.sinks.items()
            },
            "newest": time_or_none(self.newest),
        }


class Accounts:
    def __init__(self, context: Context) -> None:
        self._context = context

    def note_sync(self, connection: sa.Connection, agent: str, state: PollerState) -> Counter[str]:
        """Return the work that is now known to have reached the sinks, and so counts as saved."""
        now, key, counts = (
            self._context.now(),
            {"run_hash": hash_of(state.run)},
            asdict(state.counts),
        )
        run = connection.execute(sa.select(RUNS).filter_by(**key)).first()
        receipts = connection.scalar(sa.select(RECEIPTS.c.tally).filter_by(**key))
        spans, before = (run.spans, run.counts) if run else ([], {})
        if run and counts["ticks"] < before["ticks"]:
            # It was overtaken by a later sync.
            return Counter()
        if work := Counter(counts) - Counter(before):
            numbers = [before.get("batches", 0), counts["batches"]]
            sent = bool(work["readings"] or work["batches"])
            spans = [*spans, {"at": now, "numbers": numbers, "sent": sent, "work": work}]
        arrived: Counter[str] = Counter()
        for span in spans:
            if not _lacking(receipts, *span["numbers"]):
                arrived.update(span.pop("work", {}))
        oldest = now - self._delay(state.interval) - 2 * state.interval
        kept = [each for each in spans if each["at"] >= oldest - HOUR * ("work" in each)]
        put(
            connection,
            RUNS,
            key,
            agent=agent,
            heard=now,
            ticked=run.ticked if run and not work["ticks"] else now,
            default_interval=min(state.interval, 2**31 - 1),
            counts=counts,
            spans=kept[-_MOST_SPANS:],
        )
        return arrived

    def note_receipts(self, connection: sa.Connection, receipts: Iterable[BatchReceipt]) -> None:
        """Any worker may have had any batch, so the caller must exclude the others' reports."""
        by_run = defaultdict(list)
        for each in receipts:
            by_run[hash_of(each.run)].append(each)
        now = self._context.now()
        query = sa.select(RECEIPTS.c.run_hash, RECEIPTS.c.tally)
        known = {
            row.run_hash: row.tally
            for row in connection.execute(query.where(RECEIPTS.c.run_hash.in_(by_run)))
        }
        for run_hash, its_own in by_run.items():
            tally = known.get(run_hash) or {"numbers": [], "readings": 0, "newest": 0, "sinks": {}}
            for each in its_own:
                _add_receipt(tally, each, max(0, now - each.age))
            put(connection, RECEIPTS, {"run_hash": run_hash}, heard=now, tally=tally)

    def all(
        self, connection: sa.Connection, *wanted: sa.ColumnElement[bool]
    ) -> dict[str, list[Account]]:
        """Each agent's last run, after any other that was heard lately, as on a host's namesake."""
        runs = (
            sa.select(RUNS, RECEIPTS.c.tally).where(*wanted).order_by(RUNS.c.heard, RUNS.c.ticked)
        )
        rows = connection.execute(
            runs.outerjoin(RECEIPTS, RUNS.c.run_hash == RECEIPTS.c.run_hash)
        ).all()
        last, now = {row.agent: row for row in rows}, self._context.now()
        accounts = defaultdict(list)
        for row in rows:
            if row is last[row.agent] or now - row.heard <= row.default_interval + SLACK:
                accounts[row.agent].append(self._account(row, now))
        return accounts

    def _account(self, run: sa.Row[Any], now: int) -> Account:
        tally, interval = run.tally or {}, run.default_interval
        due = [s for s in run.spans if s["sent"] and s["at"] <= now - self._delay(interval)]
        latest = [each for each in due if each["at"] >= due[-1]["at"] - interval / 2]
        sinks = tally.get("sinks", {})
        return Account(
            agent=run.agent,
            counts=run.counts,
            is_judged=bool(due or tally),
            received=tally.get("readings", 0),
            newest=tally.get("newest") or None,
            lost_batches=_lacking(tally, 0, due[-1]["numbers"][1]) if due else 0,
            sinks=sinks,
            overdue=any(_lacking(tally, *each["numbers"]) for each in latest),
            short=[
                name
                for name, each in sinks.items()
                if each["short_at"] >= max(each["at"] - interval / 2, now - 2 * interval - SLACK)
            ],
            stalled_since=run.ticked if run.heard - run.ticked > 2 * interval + SLACK else None,
        )

    def _delay(self, interval: int) -> int:
        """How long a batch and its receipt may take."""
        longest: int = self._context.conf.agents.longest_delay
        return min(longest, interval // 2 + SLACK)


def account_problems(accounts: Sequence[Account]) -> Iterator[LinkProblem]:
    if overdue := [each.agent for each in accounts if each.overdue]:
        yield LinkProblem(
            Link.READINGS,
            "undelivered",
            f"no notification agent has confirmed the latest readings of {listing(overdue)}",
            "See that one runs and keeps up with its queue, and look in its log",
            critical=True,
        )
    for sink in sorted({sink for each in accounts for sink in each.short}):
        agents = listing(each.agent for each in accounts if sink in each.short)
        yield LinkProblem(
            Link.READINGS,
            "refused by a sink",
            f"the sink {sink!r} did not take all the latest readings of {agents}",
            "Check its server, and the notification agents' logs",
            critical=True,
        )


def _add_receipt(tally: Json, receipt: BatchReceipt, at: int) -> None:
    number = receipt.number
    if not _lacking(tally, number, number + 1):
        return
    ranges: list[list[int]] = []
    for first, end in sorted([*tally["numbers"], [number, number + 1]]):
        if ranges and first == ranges[-1][1]:
            ranges[-1][1] = end
        else:
            ranges.append([first, end])
    tally["numbers"] = ranges[-_MOST_RANGES:]
    tally["readings"] += receipt.readings
    tally["newest"] = max(tally["newest"], at if receipt.readings else 0)
    for name, share in receipt.sinks.items():
        if share.offered and (name in tally["sinks"] or len(tally["sinks"]) < _MOST_SINKS):
            empty = {"offered": 0, "taken": 0, "at": 0, "short_at": 0}
            sink = tally["sinks"].setdefault(name, empty)
            sink["offered"] += share.offered
            sink["taken"] += share.taken
            sink["at"] = max(sink["at"], at)
            if share.taken < share.offered:
                sink["short_at"] = max(sink["short_at"], at)


def _lacking(tally: Json | None, first: int, end: int) -> int:
    """How many batches, from the first up to the end, have no receipt."""
    ranges = tally["numbers"] if tally else ()
    return max(0, end - first) - sum(max(0, min(b, end) - max(a, first)) for a, b in ranges)
