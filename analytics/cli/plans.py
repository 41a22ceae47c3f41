"""What commands say of a plan that they have made."""

import logging
from collections import defaultdict

from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.text import plural

LOG = logging.getLogger(__name__)

_BY_POLICY = "by policy: its profile keeps it out of the tiers"


def describe_size(plan: Plan) -> str:
    return f"{len(plan.series)} series in {plural(len(plan.tiers), 'tier')}"


def warn_if_mostly_untiered(plan: Plan, when: str = "") -> None:
    """Say why most series have no tier, or a plan that saves nothing would seem a fault."""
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
        "%s%d of %d series have no tier of their own. The commonest reason (%d series) is %s",
        when,
        untiered,
        len(plan.series),
        len(commonest),
        commonest[0],
    )
