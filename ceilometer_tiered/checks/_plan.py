"""Whether the agents have a plan to obey."""

from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.config import WRAPPERS
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery import LeaseStore
from ceilometer_tiered.diagnostics import Finding, Severity
from ceilometer_tiered.files import load_plan

_SO = "so every series is at full sampling"


def check_plan(
    conf: cfg.ConfigOpts, now: float, path: Path | None = None
) -> tuple[Plan | None, list[Finding]]:
    """The plan at this path, or else this node's, even if it has expired, and what is wrong."""
    if path is None and conf.tiered.service_keys:
        return _check_grants(conf, now)
    return _check_file(path or Path(conf.tiered.plan_file), now)


def _check_grants(conf: cfg.ConfigOpts, now: float) -> tuple[Plan | None, list[Finding]]:
    remedy = "Look at 'tierctl status' on the controller, and at this agent's log"
    grants = [grant for name in WRAPPERS if (grant := LeaseStore(conf, name).grant)]
    grant = next((each for each in grants if each.effective_plan.plan), None)
    if grant is None:
        what = f"the service has given this node no plan, {_SO}"
        return None, [Finding(Severity.WARNING, what, remedy)]
    if now >= grant.lease.expires:
        what = f"the service's plan expired at {format_time(grant.lease.expires)}, {_SO}"
        return grant.effective_plan.plan, [Finding(Severity.ERROR, what, remedy)]
    return grant.effective_plan.plan, []


def _check_file(path: Path, now: float) -> tuple[Plan | None, list[Finding]]:
    remedy = f"Write one with 'tierctl learn HISTORY -o {path}'"
    try:
        plan = load_plan(path)
    except TieredError as error:
        if _is_absent(path):
            return None, [Finding(Severity.WARNING, f"there is no plan at {path}, {_SO}", remedy)]
        what = f"the plan is broken, {_SO}: {error.cause}"
        return None, [Finding(Severity.ERROR, what, error.remedy)]
    if plan.expires is not None and plan.has_expired(now):
        what = f"the plan {path} expired at {format_time(plan.expires)}, {_SO}"
        return plan, [Finding(Severity.ERROR, what, remedy)]
    return plan, []


def _is_absent(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
