"""The plan on disk, read again whenever it changes."""

import errno
from collections.abc import Iterable
from pathlib import Path

from oslo_log import log

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.files import load_plan, load_rule_set

LOG = log.getLogger(__name__)

FULL_SAMPLING = "Every series is at full sampling."


class PlanFile:
    """With profiles, even none, an absent file is leave to save without a plan."""

    def __init__(self, path: Path, profiles: Iterable[Path] | None = None) -> None:
        self._path = path
        self._profiles = None if profiles is None else list(profiles)
        self._stamp: object = object()
        self._effective_plan = AS_STOCK

    def current(self, now: float) -> EffectivePlan:
        """What to obey. It has no plan if the file is missing, broken or expired."""
        stamp = [_stamp_of(path) for path in (self._path, *(self._profiles or ()))]
        if stamp != self._stamp:
            self._stamp = stamp
            self._effective_plan = AS_STOCK
            self._load(is_absent=stamp[0] == errno.ENOENT)
        plan = self._effective_plan.plan
        if plan and plan.has_expired(now):
            expired = format_time(plan.expires or now)
            LOG.warning("The plan %s expired at %s. %s", self._path, expired, FULL_SAMPLING)
            self._effective_plan = AS_STOCK
        return self._effective_plan

    def distrust(self) -> None:
        """Do without this plan until the file changes."""
        self._effective_plan = AS_STOCK

    def _load(self, is_absent: bool) -> None:
        try:
            if is_absent and self._profiles is not None:
                self._effective_plan = EffectivePlan(unplanned=load_rule_set(None, self._profiles))
                LOG.info("There is no plan, so the watch estimates its tolerances.")
                return
            plan = load_plan(self._path)
        except TieredError as error:
            LOG.warning("No usable plan: %s %s", error, FULL_SAMPLING)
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
