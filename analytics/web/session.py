"""Signing in: a cookie that keeps a Keystone token, a row that keeps it valid, and a throttle."""

import base64
import hmac
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, field

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken
from flask import Request
from werkzeug import Response

from analytics.api.errors import Throttled, Unauthenticated
from analytics.service.context import Context
from analytics.store.database import Unavailable, insert_for_id, read_state
from analytics.store.tables import SESSIONS, SIGN_INS, hash_of
from analytics.web.keystone import Keystone
from ceilometer_tiered.core.times import DAY, MINUTE

COOKIE = "tiered_console"
_LONGEST_SESSION = DAY
_RETRY_AFTER = 0.5
_MOST_UNENDED = 10_000

LOG = logging.getLogger(__name__)

_REMEMBERED_FOR = 15 * MINUTE
# Behind a proxy everybody has one address, so that is allowed more.
_FREE_FAILURES = {"account_hash": 5, "address_hash": 50}
_LONGEST_WAIT = MINUTE
_LONGEST_LOGGED = 200


@dataclass(frozen=True)
class SessionToken:
    """A session's Keystone token. A pasted one may be in use elsewhere, so is never revoked."""

    token: str = field(repr=False)
    is_ours: bool


class Sessions:
    """Sessions, kept in cookies. They are encrypted, so a stolen one opens nothing else."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.database
        self.throttle = SignInThrottle(context)
        self.keystone = Keystone(context.conf)
        # Sessions that were closed while the database was down.
        self._unended: deque[str] = deque(maxlen=_MOST_UNENDED)
        self._ending = threading.Lock()
        self._secret = ""

    def read(self, request: Request) -> SessionToken | None:
        if not (cookie := request.cookies.get(COOKIE)):
            return None
        finding = sa.select(SESSIONS.c.until).filter_by(cookie_hash=hash_of(cookie))
        with self._database.reading() as connection:
            if (connection.scalar(finding) or 0) <= self._context.now():
                return None
        return self._open(cookie)

    def begin(self, request: Request, response: Response, session: SessionToken) -> None:
        """The browser's earlier session ends, as signing out could no longer reach it."""
        self._close(request)
        cookie = self._cipher().encrypt(json.dumps(astuple(session)).encode()).decode()
        until = self._context.now() + _LONGEST_SESSION
        with self._database.writing() as connection:
            connection.execute(sa.insert(SESSIONS).values(cookie_hash=hash_of(cookie), until=until))
        response.set_cookie(
            COOKIE,
            cookie,
            path=request.script_root,
            # Behind a proxy, only the browser may know that it used TLS.
            secure=request.is_secure or (request.origin or "").startswith("https:"),
            httponly=True,
            samesite="Lax",
        )

    def end(self, request: Request, response: Response) -> None:
        """End the session for every copy of its cookie, whichever server is down."""
        self._close(request)
        response.delete_cookie(COOKIE, path=request.script_root)

    def _close(self, request: Request) -> None:
        if not (cookie := request.cookies.get(COOKIE)):
            return
        try:
            self._delete(hash_of(cookie))
        except Unavailable:
            self._unended.append(hash_of(cookie))
            threading.Thread(target=self._keep_deleting, daemon=True).start()
        with suppress(Unavailable):
            if (session := self._open(cookie)) and session.is_ours:
                self.keystone.revoke(session.token)

    def _delete(self, cookie_hash: str) -> None:
        with self._database.writing() as connection:
            connection.execute(sa.delete(SESSIONS).filter_by(cookie_hash=cookie_hash))

    def _keep_deleting(self) -> None:
        """No session is valid while the database is down, so it is enough to keep trying."""
        while self._unended and self._ending.acquire(blocking=False):
            try:
                self._delete(cookie_hash := self._unended[0])
                self._unended.remove(cookie_hash)
            except (Unavailable, ValueError):
                time.sleep(_RETRY_AFTER)
            finally:
                self._ending.release()

    def _open(self, cookie: str) -> SessionToken | None:
        try:
            content = self._cipher().decrypt(cookie.encode(errors="replace"))
        except InvalidToken:
            return None
        return SessionToken(*json.loads(content))

    def _cipher(self) -> Fernet:
        """The cookies' cipher. Its key comes from the database, so every process has the same."""
        try:
            with self._database.reading() as connection:
                self._secret = read_state(connection).signing_key
        except Unavailable:
            # Signing out still revokes the token.
            if not self._secret:
                raise
        key = hmac.digest(self._secret.encode(), b"console cookie", "sha256")
        return Fernet(base64.urlsafe_b64encode(key))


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
