"""What the budget leaves once the polls that nothing can save are paid for."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analytics._arrays import Floats
from analytics.learning._survey import Subject
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.times import format_duration

LOG = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Purse:
    """In polls a second. A cost is what a series adds by leaving the floor for every tick."""

    spare: float
    costs: Floats
    every_tick: float


def open_purse(
    tiered: Sequence[Subject], untiered: Sequence[Subject], budget: float, floor: int
) -> Purse:
    """`untiered` are the series that policy would tier, but that stay at full sampling."""
    steps = np.array([subject.step for subject in tiered])
    waits = np.minimum([subject.keep_alive for subject in tiered], floor)
    floors = 1 / (steps * np.maximum(waits // steps, 1))
    every_tick = float((1 / steps).sum())
    floor_share = float(floors.sum()) / every_tick
    if budget < floor_share - 1e-9:
        wait, least = int(waits.min()), _round_up(floor_share)
        limit = "floor" if wait == floor else "keep-alive"
        raise TieredError(
            f"a budget of {budget:g} is impossible: a {limit} of {format_duration(wait)} alone "
            f"takes {least:g}",
            f"Use --budget {least:g} or more, or a preset with a longer {limit}",
        )
    full = sum(1 / subject.step for subject in untiered if not subject.ended)
    spare = budget * (every_tick + full) - full - float(floors.sum())
    if spare < -1e-9 * every_tick:
        # Starving the tiered series would not meet the budget, and would only miss more.
        LOG.warning(
            "the budget of %g cannot be met: the floor and the series at full sampling take %g. "
            "It is applied to the tiered series alone",
            budget,
            _round_up((full + floors.sum()) / (every_tick + full)),
        )
        spare = (budget - floor_share) * every_tick
    return Purse(max(spare, 0), 1 / steps - floors, every_tick)


def warn_if_restless(purse: Purse, activity: Floats) -> None:
    """Samplers follow every surprise that they see, so no plan can hold these polls back."""
    if purse.costs @ activity > purse.spare:
        LOG.warning(
            "the series change at more ticks than the budget can poll, so bursts will exceed it. "
            "Replay shows by how much; raise the budget or the tolerance"
        )


def _round_up(share: float) -> float:
    return math.ceil(share * 1000 - 1e-6) / 1000
