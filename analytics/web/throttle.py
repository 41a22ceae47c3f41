"""Logging failed sign-ins and slowing them down, across all processes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from analytics.api import Throttled, Unauthenticated
from analytics.service import Context
from analytics.store import insert_for_id
from analytics.store.tables import SIGN_INS, hash_of
from ceilometer_tiered.core.times import MINUTE

LOG = logging.getLogger(__name__)

_REMEMBERED_FOR = 15 * MINUTE
# Behind a proxy everybody has one address, so that is allowed more.
_FREE_FAILURES = {"account_hash": 5, "address_hash": 50}
_LONGEST_WAIT = MINUTE
_LONGEST_LOGGED = 200


class SignInThrottle:
    """After a few failures, each one doubles the wait for the next attempt."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @contextmanager
    def attempt(self, account: str, address: str) -> Iterator[None]:
        """Wraps an attempt. It counts as failed while it runs, so many at once gain nothing."""
        attempt_id = self._begin(account_hash=hash_of(account), address_hash=hash_of(address))
        failed = False
        try:
            yield
        except Unauthenticated as error:
            failed = True
            who = account[:_LONGEST_LOGGED]
            LOG.warning("A sign-in as %r from %s failed: %s", who, address, error.cause)
            raise
        finally:
            if not failed:
                with self._context.database.writing() as connection:
                    connection.execute(sa.delete(SIGN_INS).filter_by(id=attempt_id))

    def _begin(self, **hashes: str) -> int:
        now = self._context.now()
        with self._context.database.changing() as (connection, _):
            connection.execute(sa.delete(SIGN_INS).where(SIGN_INS.c.at < now - _REMEMBERED_FOR))
            for column, free in _FREE_FAILURES.items():
                counting = sa.select(sa.func.count(), sa.func.max(SIGN_INS.c.at))
                same = SIGN_INS.c[column] == hashes[column]
                failures, last = connection.execute(counting.where(same)).one()
                if failures >= free:
                    wait = last + min(2 << (failures - free), _LONGEST_WAIT) - now
                    if wait > 0:
                        raise Throttled("too many sign-ins have failed", f"Try again in {wait} s")
            return insert_for_id(connection, SIGN_INS, at=now, **hashes)
