"""When a series that has left its tier, or never had one, is learned again. Needs no NumPy."""

from dataclasses import dataclass

from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Assignment, Override, OverrideKind, selector_for
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.times import DAY, WEEK, format_time

RELEARN_AFTER = WEEK
# A series that has kept its tier for this long starts with a clean record.
SWINGS_FORGOTTEN_AFTER = 90 * DAY
_MOST_DOUBLINGS = 2


@dataclass(frozen=True)
class Drift:
    key: SeriesKey
    since: int
    swings: int

    @classmethod
    def after(cls, last: "Drift | None", key: SeriesKey, now: int) -> "Drift":
        """A drift that starts now, given the series' one before."""
        recent = last and now - last.since < SWINGS_FORGOTTEN_AFTER
        return cls(key, now, last.swings + 1 if last and recent else 1)

    def is_ripe(self, now: int, relearn_after: int) -> bool:
        """Whether it is time to learn the series again.

        A series that swings between tiers must show a longer pattern each time.
        """
        return now - self.since >= relearn_after << min(self.swings - 1, _MOST_DOUBLINGS)

    def as_override(self) -> Override:
        return Override(
            OverrideKind.DRIFT, selector_for(self.key), f"drifting since {format_time(self.since)}"
        )


def awaits_a_tier(assignment: Assignment | None) -> bool:
    return assignment is None or (not assignment.tier and assignment.sampling is Sampling.TIERED)
