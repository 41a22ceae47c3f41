"""Whether the agents have a plan to obey."""

from pathlib import Path

from ceilometer_tiered._checks.findings import Finding, Severity
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.times import format_time
from ceilometer_tiered._files.loaders import load_plan

_SO = "so every series is at full sampling"


def check_plan(path: Path, now: float) -> tuple[Plan | None, list[Finding]]:
    """The plan, even if it has expired, and what is wrong with it."""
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
