"""The names of projects and users, from Keystone."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from analytics.common.http import Client, find_endpoint
from analytics.service.context import Context
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import MINUTE

LOG = logging.getLogger(__name__)

_KEPT_FOR = 10 * MINUTE
_RETRY_AFTER = 15
_TIMEOUT = 10


@dataclass
class _Listing:
    names: Mapping[str, str] = field(default_factory=dict)
    due: int = 0
    # By the monotonic clock.
    asked: float = 0
    has_answered: bool = False
    ended: threading.Event | None = None


class KeystoneNames:
    """Names by id. Without credentials or Keystone there are none, and ids are still shown.

    Keystone is asked on another thread. Callers wait only for the first `patience` seconds of it.
    """

    def __init__(self, context: Context, patience: float = _TIMEOUT) -> None:
        self._context = context
        self._patience = patience
        self._lock = threading.Lock()
        self._listings: dict[str, _Listing] = defaultdict(_Listing)

    def of(self, label: str) -> Mapping[str, str]:
        """The names for project_id or for user_id."""
        with self._lock:
            listing = self._listings[label]
            if not listing.ended or (listing.ended.is_set() and self._context.now() >= listing.due):
                listing.asked, listing.ended = time.monotonic(), threading.Event()
                arguments = (f"{label.removesuffix('_id')}s", listing, listing.ended)
                threading.Thread(target=self._refresh, args=arguments, daemon=True).start()
            ended = listing.ended
        ended.wait(max(0, listing.asked + self._patience - time.monotonic()))
        return listing.names

    def is_current(self, label: str) -> bool:
        """Whether Keystone answered when last asked, so that a name that it lacks is a mistake."""
        self.of(label)
        return self._listings[label].has_answered

    def _refresh(self, kind: str, listing: _Listing, ended: threading.Event) -> None:
        try:
            # Keystone forgets a deleted project, which may still be billed.
            listing.names, listing.has_answered = {**listing.names, **self._list(kind)}, True
        except TieredError as error:
            LOG.warning("The names of %s are not known: %s", kind, error)
            listing.has_answered = False
        finally:
            pause = _KEPT_FOR if listing.has_answered else _RETRY_AFTER
            listing.due = self._context.now() + pause
            ended.set()

    def _list(self, kind: str) -> dict[str, str]:
        session = self._context.session()
        if session.auth is None or not (url := find_endpoint(session, "identity")):
            return {}
        client = Client("Keystone", url.rstrip("/").removesuffix("/v3"), session, timeout=_TIMEOUT)
        reply = Field(client.request("GET", f"/v3/{kind}"), strict=False)
        return {each["id"].text(): each["name"].text() for each in reply[kind].items()}
