"""Agents' poll records, as the service keeps them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from analytics.service.context import Context
from analytics.service.results import Json
from analytics.store.database import put
from analytics.store.tables import POLL_RECORDS, hash_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR, WEEK, format_time
from ceilometer_tiered.delivery.poll_records import LARGEST_STORED, PollRecord, unpack_record

LOG = logging.getLogger(__name__)

# Learning reads eight weeks.
_KEPT_FOR = 9 * WEEK
_CLOCK_SKEW = HOUR


def is_within_history(last: sa.ColumnElement[Any], now: int) -> sa.ColumnElement[bool]:
    """Whether a stored record ends at a time that learning could read."""
    return last.between(now - _KEPT_FOR, now + _CLOCK_SKEW + 1)


class PollRecords:
    def __init__(self, context: Context) -> None:
        self._context = context

    def save(self, agent: str, records: Sequence[str]) -> str | None:
        """Return why any was refused."""
        rows: dict[int, Json] = {}
        now, refusal = self._context.now(), None
        for packed in records:
            try:
                times = unpack_record(packed).times
                if not now - _KEPT_FOR <= min(times) <= max(times) <= now + _CLOCK_SKEW:
                    dates = f"{format_time(min(times))} to {format_time(max(times))}"
                    raise TieredError(f"it is dated {dates}, so a clock is wrong", "Set it")
            except TieredError as error:
                refusal = f"a poll record is refused, as {error.cause}"
                LOG.warning("From %r, %s", agent, refusal)
            else:
                rows[round(times[0] * 1000)] = {"last": int(max(times)) + 1, "packed": packed}
        if rows:
            with self._context.database.writing() as connection:
                for first_ms, row in sorted(rows.items()):
                    key = {"name_hash": hash_of(agent), "first_ms": first_ms}
                    put(connection, POLL_RECORDS, key, **row)
        return refusal

    def reach_back_to(self, time: int) -> bool:
        with self._context.database.reading() as connection:
            return bool(
                connection.scalar(sa.select(sa.exists().where(POLL_RECORDS.c.last <= time)))
            )

    def by_agent(
        self, since: int, agents: Iterable[str] | None = None
    ) -> Iterator[Iterator[PollRecord]]:
        """Each agent's records, oldest first. They are unpacked one at a time, to fit memory."""
        records, database = POLL_RECORDS.c, self._context.database
        is_wanted = is_within_history(records.last, self._context.now()) & (records.last >= since)
        query = sa.select(records.packed).where(is_wanted).order_by(records.first_ms)
        with database.reading() as connection:
            everyone = sa.select(records.name_hash).distinct()
            hashes = sorted(
                connection.scalars(everyone) if agents is None else map(hash_of, agents)
            )
        for name_hash in hashes:
            with database.reading() as connection:
                packed = connection.scalars(query.filter_by(name_hash=name_hash)).all()
            yield _unpacked(packed)


def _unpacked(stored: Iterable[str]) -> Iterator[PollRecord]:
    for packed in stored:
        # Release 0.1.0 stored records that are past every limit.
        with suppress(TieredError):
            yield unpack_record(packed, LARGEST_STORED)
