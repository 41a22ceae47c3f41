"""Which series a person asked for. Needs no NumPy."""

from dataclasses import dataclass

from ceilometer_tiered.core import Facts, owner_of
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Globs, Selector, matches_any


@dataclass(frozen=True)
class Selection:
    """A choice of series.

    Every part that is given must fit, by any one of its globs. With none, everything fits.
    """

    meters: Globs = ()
    resources: Globs = ()
    projects: Globs = ()
    tiers: Globs = ()

    def picks(self, facts: Facts, plan: Plan) -> bool:
        assignment = plan.series.get(facts.key)
        if self.tiers and not matches_any(assignment.tier if assignment else None, self.tiers):
            return False
        selector = Selector(self.meters, self.resources, self.projects)
        return selector.matches(facts, owner_of(facts.key.resource_id))
