"""What is asked of a source of history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ceilometer_tiered.core import Facts
from ceilometer_tiered.core.times import DAY, WEEK

DEFAULT_SPAN = 8 * WEEK
# A backlog arrives hours late, so what is newer than this may still change.
UNSETTLED = DAY


@dataclass(frozen=True)
class Request:
    start: int | None
    end: int | None
    now: int
    meters: Sequence[str] = ()
    wanted: Callable[[Facts], bool] | None = None
    granularity: int | None = None
    with_ended: bool = False

    @property
    def span(self) -> tuple[int, int]:
        """What to ask a server for."""
        end = self.now + 1 if self.end is None else min(self.end, self.now + 1)
        return max(0, end - DEFAULT_SPAN) if self.start is None else self.start, end

    def takes_meter(self, meter: str) -> bool:
        return not self.meters or any(fnmatchcase(meter, glob) for glob in self.meters)

    def takes(self, facts: Facts) -> bool:
        return self.takes_meter(facts.key.meter) and (self.wanted is None or self.wanted(facts))
