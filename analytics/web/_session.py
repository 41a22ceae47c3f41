"""Sessions: a cookie that keeps a browser's Keystone token, and a row that keeps it valid."""

import base64
import hmac
import json
from dataclasses import astuple, dataclass, field
from functools import cached_property

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken
from flask import Request
from werkzeug import Response

from analytics.service import Context
from analytics.store import read_state
from analytics.store.tables import SESSIONS, hash_of
from analytics.web._keystone import Keystone
from analytics.web._throttle import SignInThrottle
from ceilometer_tiered.core.times import DAY

COOKIE = "tiered_console"
_LONGEST_SESSION = DAY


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

    def read(self, request: Request) -> SessionToken | None:
        if not (cookie := request.cookies.get(COOKIE)):
            return None
        finding = sa.select(SESSIONS.c.until).filter_by(cookie_hash=hash_of(cookie))
        with self._database.reading() as connection:
            if (connection.scalar(finding) or 0) <= self._context.now():
                return None
        try:
            return SessionToken(*json.loads(self._cipher.decrypt(cookie.encode(errors="replace"))))
        except InvalidToken:
            return None

    def begin(self, request: Request, response: Response, session: SessionToken) -> None:
        cookie = self._cipher.encrypt(json.dumps(astuple(session)).encode()).decode()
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
        """End the session for every copy of its cookie, whether or not Keystone answers."""
        if session := self.read(request):
            ending = sa.delete(SESSIONS).filter_by(cookie_hash=hash_of(request.cookies[COOKIE]))
            with self._database.writing() as connection:
                connection.execute(ending)
            if session.is_ours:
                self.keystone.revoke(session.token)
        response.delete_cookie(COOKIE, path=request.script_root)

    @cached_property
    def _cipher(self) -> Fernet:
        """The cookies' cipher. Its key comes from the database, so every process has the same."""
        with self._database.reading() as connection:
            secret = read_state(connection).signing_key
        key = hmac.digest(secret.encode(), b"console cookie", "sha256")
        return Fernet(base64.urlsafe_b64encode(key))
