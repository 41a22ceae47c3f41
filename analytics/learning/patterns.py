"""When series change, by minute of the hour, time of day and day of the week, and who is alike.

A tier's pattern is the product of its three profiles. A series fits it as well as the pattern
foretells the times of its changes, and as the tier's usual weight is near its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints, Mask
from analytics.learning.sample import at_most
from ceilometer_tiered.core.plan import Tier
from ceilometer_tiered.core.plan.model import AVERAGE, BUSIEST, PER_LETTER, QUIETEST
from ceilometer_tiered.core.schedule import WEEK_MINUTES
from ceilometer_tiered.core.times import MINUTE

# By series, the activity in each part of the three periods.
Counts = NDArray[np.float32]
_HOURLY, _DAILY, _WEEKLY = slice(0, 60), slice(60, 348), slice(348, 355)
PARTS = _WEEKLY.stop

# Activity that each profile starts with, spread evenly, so that a few stray spikes are no pattern.
_DOUBT_OF_HOUR, _DOUBT_OF_DAY, _DOUBT_OF_WEEK = 12.0, 96.0, 14.0
# And that with which five minutes of the day must stand out from their neighbours.
_DOUBT_OF_PART = 1.0
_LEAST_WEIGHT, _OUTSIDE_WINDOWS = 3e-4, 0.02
# These are in units of log-likelihood. The first is for a weight that is e-fold off the tier's.
_COST_OF_WEIGHT = 0.125
_WORTH_A_TIER, _WORTH_A_MEMBER, _WORTH_A_MOVE = 3.0, 0.1, 1.0
_ROUNDS = 12
_MOST_SERIES_FITTED = 5000
_SERIES_A_BLOCK = 8192


def count_activity(minutes: Ints, waits: Ints, amounts: Floats, known: Mask) -> Floats:
    """One series' counts. Each amount is spread over its wait, from its minute in the calendar.

    `known` marks the series' slots by week, day and slot.
    """
    if not len(amounts):
        return np.zeros(PARTS)
    widths = np.maximum(np.rint(waits / MINUTE).astype(np.int64), 1)
    within = np.arange(widths.sum()) - np.repeat(np.cumsum(widths) - widths, widths)
    size = len(known) * WEEK_MINUTES
    spread = np.minimum(np.repeat(minutes, widths) + within, size - 1)
    shares, total = np.repeat(amounts / widths, widths), amounts.sum()
    by_minute = np.bincount(spread, shares, size).reshape(-1, 60)
    by_part = np.bincount(spread // 5, shares, size // 5).reshape(len(known) * 7, -1)
    # One incident is no pattern: the most that any one hour or day brings is spread evenly.
    hourly, daily = (each.sum(0) - each.max(0) for each in (by_minute, by_part))
    # A history seldom has each day of the week equally often.
    weekly = by_part.sum(1).reshape(-1, 7).sum(0) / np.maximum(known.sum((0, 2)), 1)
    weekly *= daily.sum() / weekly.sum()
    return np.concatenate(
        [each + (total - each.sum()) / len(each) for each in (hourly, daily, weekly)]
    )


@dataclass(frozen=True, eq=False)
class Patterns:
    """By tier: the logs of its profiles, laid out as counts are, and the log of its weight."""

    profiles: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __add__(self, other: Self) -> "Patterns":
        return Patterns(
            np.vstack([self.profiles, other.profiles]), np.append(self.weights, other.weights)
        )

    @classmethod
    def of_tiers(cls, tiers: list[Tier], weights: list[list[float]]) -> Self:
        """The patterns of a plan's tiers, given their members' weights."""
        profiles, usual = np.zeros((len(tiers), PARTS)), []
        for row, tier, of_members in zip(profiles, tiers, weights, strict=True):
            # A tier that was written by hand, or in format 1, has only its windows to go by.
            fast = (np.array(tier.intervals()) > 0).reshape(7, -1, 5).mean((0, 2))
            row[_DAILY] = np.log((fast + _OUTSIDE_WINDOWS) / (fast.mean() + _OUTSIDE_WINDOWS))
            usual.append(_logs(np.array(of_members or [fast.mean()])).mean())
            texts = tier.hourly, tier.daily, tier.weekly
            for part, text in zip((_HOURLY, _DAILY, _WEEKLY), texts, strict=True):
                if text:
                    size = part.stop - part.start
                    letters = np.array(list(text))[np.arange(size) * len(text) // size]
                    row[part] = (letters - AVERAGE) * PER_LETTER
        return cls(profiles, np.array(usual))

    def spell(self, tier: int) -> tuple[bytes, bytes, bytes]:
        """A tier's weekly, daily and hourly profiles, in the plan's letters."""
        letters = np.clip(np.rint(AVERAGE + self.profiles[tier] / PER_LETTER), QUIETEST, BUSIEST)
        weekly, daily, hourly = (
            letters[part].astype(np.uint8).tobytes() if (letters[part] != AVERAGE).any() else b""
            for part in (_WEEKLY, _DAILY, _HOURLY)
        )
        return weekly, daily, hourly


NO_PATTERNS = Patterns(np.empty((0, PARTS)), np.empty(0))


def patterns_of(counts: Counts, weights: Floats, of_series: Ints) -> Patterns:
    """The pattern of each group of series."""
    sizes = np.bincount(of_series)
    totals = np.zeros((len(sizes), PARTS))
    for rows in _blocks(len(counts)):
        np.add.at(totals, of_series[rows], _damped(counts[rows]))
    hourly = _against_mean(totals[:, _HOURLY], _DOUBT_OF_HOUR)
    # The day's profile says only what the hour's does not.
    day, by_hour = totals[:, _DAILY], np.tile(hourly.reshape(len(sizes), -1, 5).mean(2), 24)
    expected = by_hour * day.mean(1, keepdims=True)
    doubt = 3 * _DOUBT_OF_DAY / day.shape[1]
    smooth = (_with_neighbours(day) + doubt) / (_with_neighbours(expected) + doubt)
    daily = (day + _DOUBT_OF_PART) / (expected + _DOUBT_OF_PART / smooth)
    daily /= (daily * by_hour).mean(1, keepdims=True)
    profiles = np.hstack([hourly, daily, _against_mean(totals[:, _WEEKLY], _DOUBT_OF_WEEK)])
    return Patterns(np.log(profiles), np.bincount(of_series, _logs(weights)) / np.maximum(sizes, 1))


def group_series(
    counts: Counts,
    weights: Floats,
    seeds: list[Ints],
    most: int,
    fixed: Patterns = NO_PATTERNS,
    homes: Ints | None = None,
) -> Ints:
    """The group that fits each series best, of at most so many. The first are the `fixed` ones.

    Each seed lists series that start a group. `homes` are the fixed groups that series are in, or
    -1: a series stays unless a move is clearly better, or it would swing between like tiers.
    """
    drawn = at_most(_MOST_SERIES_FITTED, len(counts))
    found, room = NO_PATTERNS, most - len(fixed)
    if room > 0:
        if seeds := seeds[:room]:
            rows, groups = (
                np.concatenate(seeds),
                np.repeat(range(len(seeds)), list(map(len, seeds))),
            )
            found = patterns_of(counts[rows], weights[rows], groups)
        found = _fit(counts[drawn], weights[drawn], fixed, found, room)
    patterns, chosen = fixed + found, np.empty(len(counts), np.int64)
    for block in _blocks(len(counts)):
        fits = _fits(counts[block], weights[block], patterns)
        if homes is not None:
            fits += _WORTH_A_MOVE * (homes[block, None] == np.arange(len(patterns)))
        chosen[block] = fits.argmax(1)
    return chosen


def _fit(counts: Counts, weights: Floats, fixed: Patterns, found: Patterns, room: int) -> Patterns:
    """Open a group for each series that none serves, move series, and close needless groups."""

    def refit(fits: Floats) -> Patterns:
        chosen = fits.argmax(1)
        free = chosen >= len(fixed)
        groups = np.unique(chosen[free], return_inverse=True)[1]
        return patterns_of(counts[free], weights[free], groups) if free.any() else NO_PATTERNS

    alone = patterns_of(counts, weights, np.arange(len(counts)))
    own_fit = np.einsum("ij,ij->i", _damped(counts), alone.profiles).round(6)
    best = _fits(counts, weights, fixed + found).max(1, initial=-np.inf)
    while len(found) < room and (own_fit - best).max() > _WORTH_A_MEMBER:
        neediest = [int((own_fit - best).argmax())]
        opened = Patterns(alone.profiles[neediest], alone.weights[neediest])
        found, best = found + opened, np.maximum(best, _fits(counts, weights, opened)[:, 0])
    for _ in range(_ROUNDS):
        found = refit(_fits(counts, weights, fixed + found))
    # One at a time, since each of two like groups is needless only while the other stands.
    while len(found) and len(fixed + found) > 1:
        fits = _fits(counts, weights, fixed + found)
        chosen, (second, first) = fits.argmax(1), np.sort(fits)[:, -2:].T
        gains = np.bincount(chosen, first - second, fits.shape[1])[len(fixed) :]
        sizes = np.bincount(chosen, minlength=fits.shape[1])[len(fixed) :]
        worth = gains / np.maximum(_WORTH_A_TIER, _WORTH_A_MEMBER * sizes)
        if worth.min() >= 1:
            break
        fits[:, len(fixed) + worth.argmin()] = -np.inf
        found = refit(fits)
    return found


def _fits(counts: Counts, weights: Floats, patterns: Patterns) -> Floats:
    off = _logs(weights)[:, None] - patterns.weights
    # Rounded, so that a tie is not settled by the order in which BLAS' threads add up.
    return np.asarray(_damped(counts) @ patterns.profiles.T - _COST_OF_WEIGHT * off**2).round(6)


def _damped(counts: Counts) -> Floats:
    """Spikes come in bursts, so many of one series are less evidence than as many of several."""
    return np.asarray(counts / np.sqrt(1 + counts[:, _HOURLY].sum(1, float, keepdims=True)))


def _logs(weights: Floats) -> Floats:
    return np.asarray(np.log(weights + _LEAST_WEIGHT))


def _against_mean(totals: Floats, doubt: float) -> Floats:
    doubted = totals + doubt / totals.shape[1]
    return np.asarray(doubted / doubted.mean(1, keepdims=True))


def _with_neighbours(day: Floats) -> Floats:
    return np.asarray(np.roll(day, -1, 1) + day + np.roll(day, 1, 1))


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _SERIES_A_BLOCK) for start in range(0, count, _SERIES_A_BLOCK)]
