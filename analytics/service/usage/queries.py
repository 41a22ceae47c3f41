"""Usage, as billing teams ask for it, explain it, correct it and close it."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from analytics.profile_sources.answer import decode_answer
from analytics.service.context import Context
from analytics.service.results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.service.usage.months import UsageMonths
from analytics.store.tables import SOURCES
from analytics.store.usage_tables import CORRECTIONS, INBOX, PENDING, QUEUE, SET_ASIDE
from analytics.usage.amounts import SECOND
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.corrections import Corrections
from analytics.usage.ledger.database import MATCHED, Ledger
from analytics.usage.ledger.evidence import Entry, evidence
from analytics.usage.ledger.intake import SampleReceiver
from analytics.usage.ledger.names import Named, load_names
from analytics.usage.ledger.totals import rate
from analytics.usage.resource_types import ResourceTypes
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.times import DAY, format_time, parse_time

_CAN_CHARGE = ("files", "inventory", "metadata")

_LONGEST_EVIDENCE = 93 * DAY


class Charges:
    def __init__(self, context: Context, ledger: Ledger, types: ResourceTypes) -> None:
        self._context = context
        self._ledger = ledger
        self._types = types
        self._latest: tuple[object, Charging, SampleReceiver] | None = None

    def charging(self) -> Charging:
        """What is charged. Refused until that is known, since other samples are thrown away."""
        with self._ledger.database.reading() as connection:
            return self._current(connection)[0]

    def intake(self) -> SampleReceiver:
        with self._ledger.database.reading() as connection:
            return self._current(connection)[1]

    def unmatched(self, connection: sa.Connection) -> list[str]:
        """The names of the charged profiles that no sample has matched."""
        with suppress(Conflict):
            profiles, matched = (
                self._current(connection)[0].profiles,
                load_names(connection, [MATCHED]),
            )
            return sorted(
                name for key, name in profiles.items() if Named(MATCHED, key) not in matched
            )
        return []

    def _current(self, connection: sa.Connection) -> tuple[Charging, SampleReceiver]:
        sources = {n: s for n, s in self._context.sources.items() if s.role != "alarms"}
        query = sa.select(SOURCES.c.name, SOURCES.c.answer).where(SOURCES.c.name.in_(sources))
        stored = {name: answer for name, answer in connection.execute(query) if answer}
        for name, source in sources.items():
            if name not in stored and (source.role == "billing" or name in _CAN_CHARGE):
                raise Conflict(
                    f"no usage is taken before the source {name} has synced",
                    "Run 'tierctl profile sync', and mend what it reports",
                )
        options = self._context.conf.ledger
        intervals = {**options.intervals}
        intervals.setdefault("*", options.interval)
        given = stored, intervals, options.metadata, options.telemetry_secret
        if (latest := self._latest) is None or latest[0] != given:
            answers = [decode_answer(json.loads(answer)) for answer in stored.values()]
            charging = Charging(answers, intervals, options.metadata, self._types)
            receiver = SampleReceiver(self._ledger, charging, options.telemetry_secret)
            self._latest = latest = given, charging, receiver
        return latest[1:]


class Usage(UsageMonths):
    @cached_property
    def charges(self) -> Charges:
        return Charges(self._context, self.ledger, self.types)

    def status(self) -> Json:
        with self.ledger.reading() as (connection, state):
            count = sa.select(sa.func.count())
            has_queue = bool(self._context.conf.ledger.transport_url)
            read_until = connection.scalar(sa.select(QUEUE.c.read_until)) or 0
            now = self._context.now()
            unfolded = connection.scalar(sa.select(sa.func.min(INBOX.c.oldest))) or now
            return {
                "time_zone": self.ledger.calendar.zone.key,
                "has_queue": has_queue,
                "queue_read_until": time_or_none(read_until or None),
                "complete_until": format_time(min(read_until if has_queue else now, unfolded, now)),
                "samples_to_fold": int(
                    connection.scalar(sa.select(sa.func.sum(INBOX.c.samples))) or 0
                ),
                "series_to_settle": connection.scalar(count.select_from(PENDING)),
                "set_aside": connection.scalar(count.select_from(SET_ASIDE)),
                "unmatched_charges": self.charges.unmatched(connection),
                "closed_until": time_or_none(state.closed_until or None),
                "adjustable_from": time_or_none(state.sealed_until or None),
            }

    def evidence(
        self,
        series: SeriesKey,
        paging: Paging,
        *,
        project: str | None,
        begin: str | None = None,
        end: str | None = None,
        doubted: bool = False,
    ) -> Page[Json]:
        """The samples and events behind a series' rows. With a project, only those of its time."""
        query, calendar = self.query(project=None, begin=begin, end=end), self.ledger.calendar
        if query.end - query.begin > _LONGEST_EVIDENCE:
            raise TieredError("evidence is given for three months at most", "Give an earlier end")
        with self.ledger.reading() as (connection, state):
            entries = evidence(connection, state, calendar, series, query.begin, query.end)
        entries = entries if project is None else _seen_by(project, entries)
        if not entries:
            raise NotFound(
                f"the ledger keeps no samples of {series}",
                "Check the names. A closed month's samples are kept for [ledger] keep_late days",
            )
        page = paging.of(list(map(Entry._asdict, _doubted(entries) if doubted else entries)))
        for item in page.items:
            item["time"] = format_time(item["time"] // SECOND)
            item["until"] = item["until"] and format_time(item["until"] // SECOND)
            item["marks"] = list(item["marks"])
        return page

    def rate(
        self, begin: str, end: str, meter: str, project_id: str | None, groupby: Sequence[str]
    ) -> Json:
        """A time's quantities for CloudKitty. What changes in it from now on goes with a later."""
        first, last = map(self.ledger.calendar.parse, (begin, end))
        labels = self.query(project=None, begin=begin, end=end, groupby=groupby).labels
        if parse_time(complete := self.status()["complete_until"]) < last:
            cause = f"the usage ledger is complete only until {complete}"
            raise Conflict(cause, "Wait, or see 'tierctl usage status'")
        return rate(self.ledger, first, last, meter, project_id, labels)

    def correcting(self, by: str, reason: str) -> Corrections:
        return Corrections(self.ledger, by, reason)

    def correction(self, number: int) -> Json:
        with self.ledger.reading() as (connection, _):
            return _correction(
                connection.execute(sa.select(CORRECTIONS).filter_by(id=number)).one()
            )

    def corrections(self, paging: Paging) -> Page[Json]:
        with self.ledger.reading() as (connection, _):
            newest_first = sa.select(CORRECTIONS).order_by(CORRECTIONS.c.id.desc())
            return paging.query(connection, newest_first, _correction)


def _correction(row: sa.Row[Any]) -> Json:
    return row._asdict() | {"made": format_time(row.made)}


def _seen_by(project: str, entries: Sequence[Entry]) -> list[Entry]:
    """Those from while the resource was this project's, without the names of hosts."""
    samples = [each for each in entries if each.kind == "sample"]
    times = [each.time for each in samples]

    def owner(entry: Entry) -> str:
        if entry.kind != "event" or not samples:
            return entry.project_id
        return samples[max(bisect_right(times, entry.time) - 1, 0)].project_id

    return [each._replace(host="") for each in entries if owner(each) == project]


def _doubted(entries: Sequence[Entry]) -> list[Entry]:
    """Marks and what was left out, with every event and the samples on either side."""
    samples = [each for each in entries if each.kind == "sample"]
    times, near = [each.time for each in samples], set[int]()
    for each in entries:
        if each.marks or not each.used:
            first, last = (bisect_right(times, t) for t in (each.time - 1, each.until or each.time))
            near.update(times[max(first - 1, 0) : first + 1], times[max(last - 1, 0) : last + 1])
    return [e for e in entries if e.kind != "sample" or e.time in near]
