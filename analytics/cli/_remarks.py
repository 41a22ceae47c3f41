"""What is said of a plan beside a command's result."""

import logging
from collections import defaultdict

from analytics.text import plural
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.policy import Sampling

LOG = logging.getLogger(__name__)

_BY_POLICY = "by policy: its profile keeps it out of the tiers"


def describe_size(plan: Plan) -> str:
    return f"{len(plan.series)} series in {plural(len(plan.tiers), 'tier')}"


def warn_if_mostly_untiered(plan: Plan, when: str = "") -> None:
    """Otherwise a plan that saves nothing would look like a fault."""
    # A reason is a kind, then a colon, then the series' own figures.
    by_kind: dict[str, list[str]] = defaultdict(list)
    for each in plan.series.values():
        if each.tier is None:
            reason = each.reason if each.sampling is Sampling.TIERED else _BY_POLICY
            by_kind[reason.partition(":")[0]].append(reason)
    untiered = sum(map(len, by_kind.values()))
    if 2 * untiered <= len(plan.series):
        return
    commonest = max(by_kind.values(), key=len)
    LOG.warning(
        "%s%d of %d series stay at full sampling. The commonest reason (%d series) is %s",
        when,
        untiered,
        len(plan.series),
        len(commonest),
        commonest[0],
    )
