"""Whether an alarm is an admin's or a tenant's. Aodh does not record that, so Keystone is asked."""

import time
from collections.abc import Callable

from analytics.profile_sources.rest import CatalogService, listed, reply_of
from analytics.profile_sources.text import is_name
from ceilometer_tiered.core import Field, TieredError

_LIFETIME = 300


class Owners:
    """`doubt` says why Keystone has never answered, and so every alarm counts as an admin's."""

    def __init__(self, keystone: CatalogService, clock: Callable[[], float] = time.time) -> None:
        self._keystone = keystone
        self._clock = clock
        self._admins: frozenset[str] = frozenset()
        self._expiry = 0.0
        self.doubt: str | None = None

    def tenant_of(self, alarm: Field) -> str | None:
        """The project to which an alarm is confined, or None for an admin's."""
        user, project = alarm["user_id"].text(""), alarm["project_id"].text("")
        if not (user and is_name(project)):
            return None
        if self._clock() >= self._expiry:
            self._refresh()
        return project if self._admins and user not in self._admins else None

    def _refresh(self) -> None:
        self._expiry = self._clock() + _LIFETIME
        try:
            with reply_of("Keystone"):
                self._admins = self._find_admins() or self._admins
            cause = "Keystone lists no user with the admin role"
        except TieredError as error:
            cause = error.cause
        self.doubt = None if self._admins else cause

    def _find_admins(self) -> frozenset[str]:
        admins: set[str] = set()
        for role in listed(self._keystone.ask("/roles", {"name": "admin"})["roles"]):
            query = {"role.id": role["id"].text(), "effective": "true"}
            reply = self._keystone.ask("/role_assignments", query)
            if reply["truncated"].value:
                raise TieredError("Keystone lists only some admins", "Raise its list_limit")
            # The admin of one domain is a tenant here.
            admins.update(
                each["user"]["id"].text()
                for each in listed(reply["role_assignments"])
                if each["user"] and not each["scope"]["domain"]
            )
        return frozenset(admins)
