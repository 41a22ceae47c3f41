"""The plan on disk, read again whenever it changes."""

from pathlib import Path

from oslo_log import log

from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.times import format_time
from ceilometer_tiered._files.loaders import load_plan

LOG = log.getLogger(__name__)

_FULL_SAMPLING = "Every series is at full sampling."


class PlanFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: object = object()
        self._plan: Plan | None = None

    def current(self, now: float) -> Plan | None:
        """The plan to obey, or None if it is missing, broken or expired."""
        stamp = self._read_stamp()
        if stamp != self._stamp:
            self._stamp = stamp
            self._plan = None
            self._load()
        if self._plan and self._plan.has_expired(now):
            expired = format_time(self._plan.expires or now)
            LOG.warning("The plan %s expired at %s. %s", self._path, expired, _FULL_SAMPLING)
            self._plan = None
        return self._plan

    def distrust(self) -> None:
        """Do without this plan until the file changes."""
        self._plan = None

    def _read_stamp(self) -> object:
        try:
            status = self._path.stat()
        except OSError as error:
            return error.errno
        # The change time also moves when permissions are mended, or a copy keeps its old date.
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _load(self) -> None:
        try:
            self._plan = load_plan(self._path)
        except TieredError as error:
            LOG.warning("No usable plan: %s %s", error, _FULL_SAMPLING)
        else:
            LOG.info(
                "Read the plan %s: %d series in %d tiers.",
                self._path,
                len(self._plan.series),
                len(self._plan.tiers),
            )
