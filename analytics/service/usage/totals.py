"""Totals of usage, with the names of what they are of."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from analytics.service.context import Context
from analytics.service.results import Json, Page, Paging
from analytics.service.usage.names import KeystoneNames
from analytics.store.usage_tables import LINES
from analytics.usage.amounts import as_decimal
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.balances import Balances
from analytics.usage.ledger.database import Ledger, LedgerState
from analytics.usage.ledger.exports import as_csv, as_focus
from analytics.usage.ledger.names import Named, load_names, names_of, save_names
from analytics.usage.ledger.totals import Totals
from analytics.usage.query import NAMES, UsageQuery, parse_query
from analytics.usage.resource_types import ResourceTypes
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import parse_zone

_NAMED_AT_ONCE = 2000
_IN_KEYSTONE = ("project_id", "user_id")


class UsageTotals:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._keystone = KeystoneNames(context)

    @cached_property
    def ledger(self) -> Ledger:
        calendar = BillingCalendar(parse_zone(self._context.conf.ledger.time_zone))
        return Ledger(self._context.database, calendar, self._context.now)

    @cached_property
    def types(self) -> ResourceTypes:
        return ResourceTypes(list(map(Path, self._context.conf.ledger.resource_types)))

    def query(self, *, project: str | None, **asked: Any) -> UsageQuery:
        """A query from begin, end, groupby and filters. With a project, no other is seen."""
        now, metadata = self._context.now(), self._context.conf.ledger.metadata
        query = parse_query(self.ledger.calendar, now, project=project, metadata=metadata, **asked)
        if given := query.filters.get("project_id"):
            ids = [each for text in given for each in self.project_ids(text) or [text]]
            return replace(query, filters={**query.filters, "project_id": ids})
        return query

    def project_id(self, text: str) -> str:
        """The id of the one project with this id or name. A refusal may name other projects."""
        if len(ids := self.project_ids(text)) > 1:
            cause = f"several projects are called {text!r}"
            raise TieredError(cause, f"Give one's id: {', '.join(sorted(ids))}")
        if not ids:
            remedy = "Give its id, as names need Keystone and [service_credentials]"
            if names := self._project_names().values():
                close = get_close_matches(text, names, 1)
                remedy = f"Change it to {close[0]!r}" if close else "Check its spelling"
            raise TieredError(f"no project with the name or id {text!r} is known", remedy)
        return ids[0]

    def project_ids(self, text: str) -> list[str]:
        """Keystone ignores a name's case, and several domains may each have a project of it."""
        with self.ledger.database.reading() as connection:
            if connection.scalar(sa.select(LINES.c.id).filter_by(project_id=text).limit(1)):
                return [text]
        if text in (names := self._project_names()):
            return [text]
        return [key for key, name in names.items() if name.casefold() == text.casefold()]

    def keep_names(self) -> None:
        """Store Keystone's names, since it forgets a deleted project, which may still be billed."""
        listed = {
            Named(kind, key): name
            for kind in _IN_KEYSTONE
            for key, name in self._keystone.of(kind).items()
        }
        if listed:
            with self.ledger.database.writing() as connection:
                stored = load_names(connection, _IN_KEYSTONE)
                save_names(connection, dict(listed.items() - stored.items()))

    def page(self, query: UsageQuery, paging: Paging) -> Page[Json]:
        with self.ledger.reading() as (connection, state):
            items = list(self.totals(connection, state, query, paging.offset, paging.limit))
            if 0 < len(items) < paging.limit:
                return Page(items, paging.offset + len(items))
            return Page(items, self._totals(connection, state, query).count())

    def csv(
        self, query: UsageQuery, offset: int = 0, limit: int | None = None, focus: bool = False
    ) -> Generator[str, None, None]:
        """The totals as CSV. It holds a connection until it is exhausted or closed."""
        calendar = self.ledger.calendar
        if focus:
            labels = tuple(dict.fromkeys(("project_id", "resource_id", *query.labels)))
            query = replace(query, labels=labels, period=query.period or Period.MONTH)
        with (
            self.ledger.reading() as (connection, state),
            closing(self.totals(connection, state, query, offset, limit)) as totals,
        ):
            if focus:
                yield from as_focus(query, totals, calendar, self.types)
            else:
                yield from as_csv(query, totals, calendar)

    def totals(
        self,
        connection: sa.Connection,
        state: LedgerState,
        query: UsageQuery,
        offset: int = 0,
        limit: int | None = None,
    ) -> Generator[Json, None, None]:
        """The totals, with their names, and each adjustment with its month's balance."""

        @cache
        def balances(month: str) -> Balances:
            # The first connection is in the middle of its answer.
            with self.ledger.reading() as (other, now):
                calendar = self.ledger.calendar
                return Balances(other, now, calendar, query, calendar.parse_month(month))

        with closing(self._totals(connection, state, query).each()) as each:
            for total in self.named(query.labels, islice(each, offset, limit and offset + limit)):
                balance = total["adjusts"] and balances(total["adjusts"]).of(total)
                billed, new_total = map(as_decimal, balance) if balance else (None, None)
                yield total | {"billed": billed, "new_total": new_total}

    def named(self, labels: Sequence[str], items: Iterable[Json]) -> Iterator[Json]:
        """The items, with a name after each of these labels that is an id."""
        kinds, items = [label for label in labels if label in NAMES], iter(items)
        if not kinds:
            yield from items
        while some := list(islice(items, _NAMED_AT_ONCE)):
            names = {kind: self._names(kind, {each[kind] for each in some}) for kind in kinds}
            for item in some:
                named = {}
                for key, value in item.items():
                    named[key] = value
                    if key in names:
                        named[NAMES[key]] = names[key].get(value, "")
                yield named

    def _names(self, kind: str, ids: set[str]) -> Mapping[str, str]:
        listed = self._keystone.of(kind) if kind in _IN_KEYSTONE else {}
        with self.ledger.database.reading() as connection:
            stored = names_of(connection, kind, ids - listed.keys())
        return stored | {key: listed[key] for key in ids & listed.keys()}

    def _project_names(self) -> dict[str, str]:
        with self.ledger.database.reading() as connection:
            stored = load_names(connection, ["project_id"])
        return {named.id: name for named, name in stored.items()} | {
            **self._keystone.of("project_id")
        }

    def _totals(self, connection: sa.Connection, state: LedgerState, query: UsageQuery) -> Totals:
        return Totals(connection, state, self.ledger.calendar, query, self._context.now())
