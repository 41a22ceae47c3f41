"""The plan on disk, read again whenever it changes."""

import errno
from pathlib import Path

from oslo_log import log

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.files import load_plan

LOG = log.getLogger(__name__)

AS_STOCK_DOES = "Polling at the default intervals, as stock does."


class PlanFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: object = object()
        self._effective_plan = AS_STOCK

    def current(self, now: float) -> EffectivePlan:
        """What to obey. It has no plan if the file is missing, broken or expired."""
        stamp = _stamp_of(self._path)
        if stamp != self._stamp:
            self._stamp = stamp
            self._effective_plan = AS_STOCK
            if stamp != errno.ENOENT:
                self._load()
        plan = self._effective_plan.plan
        if plan and plan.has_expired(now):
            expired = format_time(plan.expires or now)
            LOG.warning("The plan %s expired at %s. %s", self._path, expired, AS_STOCK_DOES)
            self._effective_plan = AS_STOCK
        return self._effective_plan

    def _load(self) -> None:
        try:
            plan = load_plan(self._path)
        except TieredError as error:
            LOG.warning("No usable plan: %s %s", error, AS_STOCK_DOES)
        else:
            self._effective_plan = EffectivePlan(plan)
            LOG.info("Read %s, which has %d series.", self._path, len(plan.series))


def _stamp_of(path: Path) -> object:
    try:
        status = path.stat()
    except OSError as error:
        return error.errno
    # The change time also moves when permissions are mended, or a copy keeps its old date.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
