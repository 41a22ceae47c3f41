"""From messages to the inbox. Once this returns, they may be acknowledged."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from analytics.store.usage_tables import QUEUE, SET_ASIDE
from analytics.usage._aggregate.readings import Reading
from analytics.usage.ledger._ingest.charging import Charging
from analytics.usage.ledger._ingest.folding import TOO_LATE
from analytics.usage.ledger._ingest.samples import Unreadable, read_sample
from analytics.usage.ledger._ledger import Ledger
from analytics.usage.ledger._storage import inbox as _inbox
from ceilometer_tiered.core import SeriesKey

LOG = logging.getLogger(__name__)

_RETRIED_AT_ONCE = 1000


class SampleReceiver:
    """Stores charged samples. With a secret, it takes only those that Ceilometer signed."""

    def __init__(self, ledger: Ledger, charging: Charging, secret: str | None = None) -> None:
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
        with self._ledger.database.writing() as connection:
            self._store(connection, samples)
            if read_until:
                behind = QUEUE.c.read_until < read_until
                connection.execute(sa.update(QUEUE).where(behind).values(read_until=read_until))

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
                refused += self._store(connection, [json.loads(row.content) for row in rows])
            tried, last = tried + len(rows), keys[-1]

    def _store(self, connection: sa.Connection, samples: Iterable[Any]) -> int:
        arrivals: dict[SeriesKey, list[Reading]] = defaultdict(list)
        refused = []
        now = self._ledger.now()
        for sample in samples:
            try:
                if read := read_sample(sample, self._charging, now):
                    self._require_signed(sample)
                    arrivals[read[0]].append(read[1])
            except Unreadable as error:
                refused.append((str(error), sample))
            except Exception as error:
                # Whatever it is, it would fail again at each delivery, and block the queue.
                refused.append((f"reading it raised {type(error).__name__}", sample))
        _inbox.append(connection, arrivals)
        _inbox.set_aside(connection, refused, now)
        if refused:
            LOG.warning("Set aside %d samples, the first because %s", len(refused), refused[0][0])
        return len(refused)

    def _require_signed(self, sample: dict[str, Any]) -> None:
        if self._secret:
            from ceilometer.publisher.utils import verify_signature

            if not verify_signature(sample, self._secret):
                raise Unreadable("it is not signed with [ledger] telemetry_secret")


# The ledger sends these to itself, since oslo.messaging cannot say how long a queue is.
MARKER = "tiered.usage.marker"
