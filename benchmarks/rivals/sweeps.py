"""Every setting of every rival that is tried. Durations are in seconds."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from analytics.common.arrays import Mask
from benchmarks.rivals import kernels
from benchmarks.rivals.scored import ScoredSeries
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK

LONGEST_WAIT = 6 * HOUR


@dataclass(frozen=True, eq=False)
class Setting:
    rule: Callable[..., Mask]
    parameters: dict[str, Any]

    def poll(self, scored: ScoredSeries) -> Mask:
        return self.rule(scored, **self.parameters)


def fixed(scored: ScoredSeries, ticks: int) -> Mask:
    return kernels.fixed(scored.values, min(ticks, scored.ticks(LONGEST_WAIT)))


def burst(scored: ScoredSeries, interval: int, tolerances: float, length: int) -> Mask:
    surprise = tolerances * scored.tolerance_a_tick
    waits = scored.ticks(interval), scored.ticks(length)
    return kernels.burst(scored.values, scored.is_counter, surprise, *waits)


def bands(scored: ScoredSeries, edges: Sequence[float], ticks: Sequence[int]) -> Mask:
    """A series with no past is in the highest band."""
    step = math.inf if scored.mean_step is None else scored.mean_step
    return fixed(scored, ticks[sum(step > edge for edge in edges)])


def published(scored: ScoredSeries, spike: int, interval: int, threshold: float | None) -> Mask:
    """Reclassifying takes a week of full sampling. Without a threshold it never happens."""
    if scored.letters is None:
        return fixed(scored, 1)
    return kernels.published(
        scored.values,
        scored.is_counter,
        scored.letters,
        spike,
        scored.ticks(interval),
        math.inf if threshold is None else threshold,
        scored.ticks(WEEK),
    )


def adam(scored: ScoredSeries, gamma: float, alpha: float, longest: int) -> Mask:
    return kernels.adam(scored.values, scored.is_counter, gamma, alpha, scored.ticks(longest))


def volley(scored: ScoredSeries, allowance: float, weight: float, longest: int) -> Mask:
    limits = scored.tolerance_a_tick, allowance, weight, scored.ticks(longest)
    return kernels.volley(scored.values, scored.is_counter, *limits)


EVERY_TICK = Setting(fixed, {"ticks": 1})
AS_PUBLISHED = Setting(published, {"spike": 1, "interval": HOUR, "threshold": 0.1})


def sweeps(all_scored: Sequence[ScoredSeries], alphabet: int) -> dict[str, list[Setting]]:
    waits = (15 * MINUTE, HOUR, LONGEST_WAIT)
    idle = (*waits, 5 * MINUTE, 30 * MINUTE, 3 * HOUR)
    step = min(scored.series.step for scored in all_scored)
    slowest_first = combinations_with_replacement((360, 24, 12, 3, 1), 3)
    return {
        "fixed interval": _grid(fixed, ticks=(*range(2, 11), 12, 24, 72)),
        "burst only": _grid(
            burst,
            interval=[each for each in idle if each >= 3 * step] or [LONGEST_WAIT],
            tolerances=(0.1, 0.25, 0.5, 1.0, 2.0),
            length=(5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 8 * HOUR, DAY, 3 * DAY),
        ),
        "three bands": _grid(bands, edges=_band_edges(all_scored), ticks=slowest_first),
        "published method": _grid(
            published,
            spike=range(1, alphabet + 1),
            interval=(HOUR, LONGEST_WAIT),
            threshold=(0.1, 2.0, None),
        ),
        "AdaM-style": _grid(
            adam, gamma=(0.05, 0.1, 0.2, 0.35, 0.5, 0.8), alpha=(0.4, 0.9), longest=waits
        ),
        "Volley-style": _grid(
            volley,
            allowance=(0.002, 0.015, 0.06, 0.12, 0.25, 0.5, 0.9, 0.999),
            weight=(0.6, 0.3, 0.1, 0.02, 0.004),
            longest=(HOUR, 3 * HOUR, LONGEST_WAIT),
        ),
    }


def _grid(rule: Callable[..., Mask], **choices: Iterable[object]) -> list[Setting]:
    return [
        Setting(rule, dict(zip(choices, each, strict=True))) for each in product(*choices.values())
    ]


def _band_edges(all_scored: Sequence[ScoredSeries]) -> list[list[float]]:
    """Equal bands, as published; then, since one wild series can spoil those, bands by count."""
    steps = [each.mean_step for each in all_scored if each.mean_step is not None] or [0.0]
    equal = np.linspace(min(steps), max(steps), 4)[1:-1]
    shares = ((0.8, 0.95), (0.7, 0.85), (0.6, 0.75), (0.5, 0.9), (1 / 3, 2 / 3))
    by_count = (np.quantile(steps, each) for each in shares)
    return [edges.tolist() for edges in (equal, *by_count)]
