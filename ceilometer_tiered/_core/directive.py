"""All that an agent has been told: a plan, and the overrides that outrank it."""

from dataclasses import dataclass, replace

from ceilometer_tiered._core.override import Override
from ceilometer_tiered._core.plan import Plan


@dataclass(frozen=True, eq=False)
class Directive:
    plan: Plan | None = None
    overrides: tuple[Override, ...] = ()

    def at(self, now: float) -> "Directive":
        """Without the overrides that have lapsed. It is this same object if none has."""
        live = tuple(override for override in self.overrides if not override.has_lapsed(now))
        return self if len(live) == len(self.overrides) else replace(self, overrides=live)


AS_STOCK = Directive()
