"""What the add-on's processes tell each other and the admin, through the storage."""

import logging
import time
import zlib
from datetime import datetime, timezone
from typing import Any

from gnocchi_tiered.objects import Objects

LOG = logging.getLogger("gnocchi.tiered")

# In seconds.
METRICD_REPORTS_EVERY = 300
_DAMAGED_KEPT_FOR = 30 * 86_400

_STATE, _DAMAGED = "state", "damaged"
_LEAVING, _METRICD = "leaving", "metricd"


class Leaving(Exception):
    def __init__(self) -> None:
        super().__init__("The add-on is being removed")


class SharedState:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def refusal(self) -> str | None:
        """Why no batch can be taken."""
        names = self._objects.names(_STATE)
        if _LEAVING in names:
            return str(Leaving())
        if _METRICD not in names:
            return "No metricd has the add-on. Run gnocchi-tiered install, and restart metricd"
        return None

    def is_leaving(self) -> bool:
        return _LEAVING in self._objects.names(_STATE)

    def set_leaving(self, is_leaving: bool) -> None:
        if is_leaving:
            self._objects.put(_STATE, _LEAVING, b"")
        elif self.is_leaving():
            self._objects.delete(_STATE, _LEAVING)

    def metricd_runs(self) -> None:
        self._objects.put(_STATE, _METRICD, b"%d" % time.time())
        for name in self._objects.names(_DAMAGED):
            if _time_of(name) < time.time() - _DAMAGED_KEPT_FOR:
                self._objects.delete(_DAMAGED, name)

    def set_aside(self, owner: object, name: str, data: bytes) -> None:
        """Keep a copy of a damaged object, before anything takes its place."""
        what = f"{owner}.{name}.{zlib.crc32(data):08x}"
        if not any(each.endswith(what) for each in self._objects.names(_DAMAGED)):
            copy = f"{int(time.time())}.{what}"
            self._objects.put(_DAMAGED, copy, data)
            LOG.error("The object %s of %s is damaged. It is set aside as %s.", name, owner, copy)

    def forget(self, owner: object) -> None:
        for name in self._objects.names(_DAMAGED):
            if f".{owner}." in name:
                self._objects.delete(_DAMAGED, name)

    def report(self) -> dict[str, Any]:
        seen = self._objects.get(_STATE, _METRICD) or b""
        return {
            "metricd": seen.isdigit() and time.time() - int(seen) < 3 * METRICD_REPORTS_EVERY,
            "leaving": self.is_leaving(),
            "damaged": [
                {"name": name, "time": datetime.fromtimestamp(_time_of(name), timezone.utc)}
                for name in sorted(self._objects.names(_DAMAGED))
            ],
        }


def _time_of(name: str) -> int:
    return int(name.partition(".")[0])
