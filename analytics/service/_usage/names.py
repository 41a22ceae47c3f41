"""The names of projects and users, from Keystone."""

import logging
from collections.abc import Mapping

from analytics.http import Client, find_endpoint
from analytics.service._context import Context
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import MINUTE

LOG = logging.getLogger(__name__)

_KEPT_FOR = 10 * MINUTE
_TIMEOUT = 10


class KeystoneNames:
    """Names by id. Without credentials or Keystone there are none, and usage is still shown."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[str, tuple[int, dict[str, str]]] = {}

    def of(self, label: str) -> Mapping[str, str]:
        """The names for project_id or for user_id."""
        now, kind = self._context.now(), f"{label.removesuffix('_id')}s"
        asked, names = self._known.get(kind, (0, {}))
        if now - asked >= _KEPT_FOR:
            try:
                # Keystone forgets a deleted project, which may still be billed.
                names = names | self._list(kind)
            except TieredError as error:
                LOG.warning("Usage lacks the names of %s: %s", kind, error)
            self._known[kind] = now, names
        return names

    def projects_called(self, name: str) -> list[str]:
        """Keystone ignores a name's case, and several domains may each have a project of it."""
        names, wanted = self.of("project_id"), name.casefold()
        if name in names:
            return [name]
        return [key for key, each in names.items() if each.casefold() == wanted]

    def _list(self, kind: str) -> dict[str, str]:
        session = self._context.session()
        if session.auth is None or not (url := find_endpoint(session, "identity")):
            return {}
        client = Client("Keystone", url.rstrip("/").removesuffix("/v3"), session, timeout=_TIMEOUT)
        reply = Field(client.request("GET", f"/v3/{kind}"), strict=False)
        return {each["id"].text(): each["name"].text() for each in reply[kind].items()}
