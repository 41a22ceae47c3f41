"""From messages to the inbox. Once this returns, they may be acknowledged."""

import json
import logging
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from analytics.store.usage_tables import BLOCKS, METERS, QUEUE, SET_ASIDE
from analytics.usage.amounts import SECOND
from analytics.usage.ledger import inbox
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.database import MATCHED, Ledger
from analytics.usage.ledger.folding import TOO_LATE
from analytics.usage.ledger.metadata import label, parse_moment
from analytics.usage.ledger.names import Named, load_names, save_names
from analytics.usage.ledger.rows import add_meters
from analytics.usage.ledger.samples import Polled, SampleReader, Unreadable
from ceilometer_tiered.core.times import DAY

LOG = logging.getLogger(__name__)

# The ledger sends these to itself, since oslo.messaging cannot say how long a queue is.
MARKER = "tiered.usage.marker"

_RETRIED_AT_ONCE = 1000
_MOST_SERIES = 1 << 17
_YEAR = 366 * DAY
_TOO_OLD = "it is dated over a year before the others"


class SampleReceiver:
    """Stores charged samples. With a secret, it takes only those that Ceilometer signed."""

    def __init__(self, ledger: Ledger, charging: Charging, secret: str | None = None) -> None:
        self._polled: Polled = {}
        self._ledger = ledger
        self._charging = charging
        self._secret = secret

    def take(self, messages: Iterable[Any]) -> None:
        samples, read_until = [], 0
        for message in messages:
            payload = message.get("payload") if isinstance(message, dict) else None
            if isinstance(payload, list):
                samples += payload
            elif type(payload) is int and message.get("event_type") == MARKER:
                read_until = max(read_until, min(payload, self._ledger.now()))
            else:
                samples.append(message)
        # It is put back only after the commit, as a poll that it has gives no names again.
        polled, self._polled = self._polled, {}
        with self._ledger.database.writing() as connection:
            self._store(connection, samples, polled)
            if read_until:
                behind = QUEUE.c.read_until < read_until
                connection.execute(sa.update(QUEUE).where(behind).values(read_until=read_until))
        self._polled = polled if len(polled) < _MOST_SERIES else {}

    def retry(self) -> tuple[int, int]:
        """Read again what was set aside. Returns how many there were, and how many still are."""
        tried, refused, last = 0, 0, ""
        key = SET_ASIDE.c.content_hash
        query = sa.select(SET_ASIDE).where(SET_ASIDE.c.reason != TOO_LATE).order_by(key)
        while True:
            with self._ledger.database.writing() as connection:
                rows = connection.execute(query.where(key > last).limit(_RETRIED_AT_ONCE)).all()
                if not rows:
                    return tried, refused
                keys = [row.content_hash for row in rows]
                connection.execute(sa.delete(SET_ASIDE).where(key.in_(keys)))
                refused += self._store(connection, [json.loads(row.content) for row in rows], {})
            tried, last = tried + len(rows), keys[-1]

    def _store(self, connection: sa.Connection, samples: Sequence[Any], polled: Polled) -> int:
        now, known = self._ledger.now(), set(connection.scalars(sa.select(METERS.c.meter)))
        newest = cache(partial(_newest, connection, samples, now))

        def verify(sample: dict[str, Any], time: int) -> None:
            if time < (now - _YEAR) * SECOND and time < (newest() - _YEAR) * SECOND:
                raise Unreadable(_TOO_OLD)
            self._require_signed(sample)

        stored = load_names(connection, [*self._charging.types.named_keys, MATCHED])
        reader, refused = SampleReader(self._charging, now, known, verify, stored, polled), []
        for sample in samples:
            try:
                reader.read(sample)
            except Unreadable as error:
                refused.append(_refusal(str(error), sample, now))
            except Exception as error:
                # Whatever it is, it would fail again at each delivery, and block the queue.
                refused.append(_refusal(f"reading it raised {type(error).__name__}", sample, now))
        reader.finish()
        found = reader.names | {Named(MATCHED, key): "" for key in self._charging.matched}
        save_names(connection, dict(found.items() - stored.items()))
        add_meters(connection, {series.meter for series in reader.readings} - known)
        inbox.append(connection, reader.readings, reader.events)
        inbox.set_aside(connection, refused, now)
        if refused:
            LOG.warning("Set aside %d samples, the first because %s", len(refused), refused[0][0])
        return len(refused)

    def _require_signed(self, sample: dict[str, Any]) -> None:
        if self._secret:
            from ceilometer.publisher.utils import verify_signature

            if not verify_signature(sample, self._secret):
                raise Unreadable("it is not signed with [ledger] telemetry_secret")


def _time_of(sample: Any, now: int) -> int | None:
    stamp = sample.get("timestamp") or sample.get("generated") if isinstance(sample, dict) else None
    time = (parse_moment(stamp) or 0) // SECOND
    return time if 0 < time <= now + DAY else None


def _newest(connection: sa.Connection, samples: Iterable[Any], now: int) -> int:
    """The time that the ledger has reached, which is not the clock's if old samples are sent."""
    stored = connection.scalar(sa.select(sa.func.max(BLOCKS.c.day))) or 0
    # A message that holds no samples is stamped by the clock.
    dated = {str(s.get("timestamp")): s for s in samples if type(s) is dict and "counter_name" in s}
    return max([stored, *(_time_of(sample, now) or 0 for sample in dated.values())])


def _refusal(reason: str, sample: Any, now: int) -> inbox.Refusal:
    project_id = label(sample.get("project_id")) if isinstance(sample, dict) else ""
    is_dated = reason != _TOO_OLD and "timestamp" not in reason
    return inbox.Refusal(reason, sample, project_id, _time_of(sample, now) if is_dated else None)
