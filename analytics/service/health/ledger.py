"""What is charged, against what is sent to the ledger and what arrives there."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from analytics.service.context import Context
from analytics.service.health.pipelines import is_ledgers
from analytics.service.health.problems import Link, LinkProblem
from analytics.service.protection.rules import protects
from analytics.store.database import upsert
from analytics.store.tables import ARRIVALS, hash_of
from analytics.store.usage_tables import QUEUE, SET_ASIDE
from ceilometer_tiered.core.policy import CHARGED, Profile, RuleSet, Selector, matches_any
from ceilometer_tiered.core.text import plural
from ceilometer_tiered.core.times import MINUTE, format_time
from ceilometer_tiered.delivery.states import PipelineState, PollerState
from ceilometer_tiered.diagnostics import listing

_INTERVALS_MISSED = 2
# Seconds for which a sample may wait in batches on its way, and before its arrival is noted.
_BATCHING = 5
_LONGEST_LAG = 15 * MINUTE
_MOST_METERS = 1000
_LONGEST_NAME = 255


class Arrivals:
    """Notes when each meter last came from the ledger's queue, charged or not."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._times: dict[str, int] = {}

    def note(self, messages: Iterable[Any]) -> None:
        payloads = (each.get("payload") for each in messages if isinstance(each, dict))
        samples = (sample for each in payloads if isinstance(each, list) for sample in each)
        names = (each.get("counter_name") for each in samples if isinstance(each, dict))
        meters = {name for name in names if isinstance(name, str) and len(name) <= _LONGEST_NAME}
        self._times |= dict.fromkeys(islice(meters, _MOST_METERS), self._context.now())

    def save(self) -> None:
        times, self._times = self._times, {}
        # In one order, so that two consumers cannot wait for each other.
        if rows := [{"meter_hash": hash_of(m), "at": at} for m, at in sorted(times.items())]:
            with self._context.database.writing() as connection:
                upsert(connection, ARRIVALS, rows)


def charged_profiles(rule_set: RuleSet) -> list[Profile]:
    return [profile for profile in rule_set.profiles if profile.flags.get(CHARGED)]


def ledger_problems(
    context: Context,
    connection: sa.Connection,
    rule_set: RuleSet,
    pollers: Sequence[PollerState],
    pipelines: Sequence[PipelineState],
) -> Iterator[LinkProblem]:
    if not context.conf.ledger.transport_url:
        if any(is_ledgers(each.url) for pipeline in pipelines for each in pipeline.publishers):
            what = "samples are sent to the ledger's queue, which this service does not read"
            yield LinkProblem(Link.LEDGER, "unread", what, "Set [ledger] transport_url")
        return
    yield from _of_queue(connection, context.now())
    profiles = charged_profiles(rule_set)
    polled = {
        m: each for poller in pollers if poller.uses_bus for m, each in poller.intervals.items()
    }
    named = {m for each in profiles for m in each.selector.meter if not glob.has_magic(m)}
    charged = named | {m for m in polled if any(_may_select(each, m) for each in profiles)}
    unsent = {m for m in charged for pipeline in pipelines if not _sends(pipeline, m)}
    if unsent:
        yield LinkProblem(
            Link.LEDGER,
            "unsent",
            f"these meters are charged, but not sent to the ledger: {listing(unsent)}",
            "Run 'tierctl doctor --fix' on each notification node, and restart its agent",
            critical=True,
        )
    # Of other profiles it is not known whether any series is theirs, or how often it is sent.
    steady = [
        each
        for each in profiles
        if each.selector == Selector(meter=each.selector.meter) and protects(each, rule_set.mapping)
    ]
    expected = {
        meter: interval
        for meter, interval in polled.items()
        if meter not in unsent and any(_may_select(each, meter) for each in steady)
    }
    started = [min(each.started for each in side) for side in (pollers, pipelines) if side]
    if late := _late(connection, expected, max(started, default=0), context.now()):
        yield LinkProblem(
            Link.LEDGER,
            "late",
            f"these meters are charged and polled, but no longer reach it: {listing(late)}",
            "Check the ledger's broker, 'tierctl usage status', and the notification agents' logs",
            critical=True,
        )


def _of_queue(connection: sa.Connection, now: int) -> Iterator[LinkProblem]:
    remedy = "See 'tierctl usage status'"
    read_until = connection.scalar(sa.select(QUEUE.c.read_until))
    if read_until and now - read_until > _LONGEST_LAG:
        what = f"the ledger has read its queue only up to {format_time(read_until)}"
        yield LinkProblem(Link.LEDGER, "behind", what, remedy, critical=True)
    lately = sa.select(sa.func.count()).where(SET_ASIDE.c.received > now - _LONGEST_LAG)
    if count := connection.scalar(lately):
        what = f"the ledger has just set {plural(count, 'message')} aside, unread"
        yield LinkProblem(Link.LEDGER, "set aside", what, remedy)


def _may_select(profile: Profile, meter: str) -> bool:
    return not profile.selector.meter or matches_any(meter, profile.selector.meter)


def _sends(pipeline: PipelineState, meter: str) -> bool:
    from ceilometer.agent import Source

    ledgers = (each for each in pipeline.publishers if is_ledgers(each.url))
    return any(Source.is_supported(feed, meter) for each in ledgers for feed in each.feeds)


def _late(
    connection: sa.Connection, intervals: Mapping[str, int], since: int, now: int
) -> list[str]:
    arrivals = {row.meter_hash: row.at for row in connection.execute(sa.select(ARRIVALS))}
    return [
        meter
        for meter, interval in intervals.items()
        if now - max(since, arrivals.get(hash_of(meter), 0))
        > _INTERVALS_MISSED * interval + _BATCHING
    ]
