"""Names for tiers that say when they are busy."""

from collections.abc import Collection, Iterable

import numpy as np

from analytics.compute.arrays import Ints, Mask
from ceilometer_tiered.core.schedule import DAY_MINUTES, format_clock, format_days

# A name must overlap its schedule by this much.
_ENOUGH = 0.7
_NIGHT_STARTS, _NIGHT_LENGTH = 20 * 60, 11 * 60


def name_tiers(schedules: Iterable[Mask], taken: Collection[str] = ()) -> list[str]:
    """Distinct names for schedules given by day and slot."""
    names: list[str] = []
    for fast in schedules:
        name = plain = _describe(fast)
        number = 1
        while name in names or name in taken:
            number += 1
            name = f"{plain} ({number})"
        names.append(name)
    return names


def _describe(fast: Mask) -> str:
    if not fast.any():
        return "quiet"
    if fast.mean() > 0.97:
        return "always busy"
    # Fewer spans first, so that the shorter of two fair names wins.
    for count in (1, 2):
        fit, name = max(_block(fast, days, count) for days in range(1, fast.sum(0).max() + 1))
        if fit >= _ENOUGH:
            return name
    if hourly := _hourly(fast):
        return hourly
    if fast.mean() > 0.5:
        return "mostly busy"
    busiest = _runs(fast, (fast.sum(0).max() + 1) // 2)[0]
    return f"scattered, most at {_span(busiest, fast.shape[1])}"


def _block(fast: Mask, least_days: int, spans: int) -> tuple[float, str]:
    """A name made of days and spans of time, and how much of it and the schedule overlap."""
    runs = _runs(fast, least_days)[:spans]
    # A span that runs past midnight belongs to the day on which it starts.
    slots = np.concatenate([run[0] + np.arange(len(run)) for run in runs])
    cells = (np.arange(7)[:, None] * fast.shape[1] + slots) % fast.size
    days = np.flatnonzero(fast.take(cells).mean(1) >= 0.5)
    named = np.zeros_like(fast)
    named.put(cells[days], True)
    overlap = float((named & fast).sum() / (named | fast).sum())
    return overlap, _days_and_times(days.tolist(), runs, fast.shape[1])


def _runs(fast: Mask, least_days: int) -> list[Ints]:
    """Times of day that are fast on enough days, joined across midnight, the busiest first."""
    marked = fast.sum(0) >= least_days
    order = np.roll(np.arange(len(marked)), -int(marked.argmin()))
    pieces = np.split(order, np.flatnonzero(np.diff(marked[order])) + 1)
    return sorted((run for run in pieces if marked[run[0]]), key=lambda run: -fast[:, run].sum())


def _days_and_times(days: list[int], runs: list[Ints], slots: int) -> str:
    when = format_days(days)
    if len(runs[0]) == slots:
        return "mostly busy" if when == "daily" else f"{when} all day"
    minutes = np.concatenate(runs) * (DAY_MINUTES // slots)
    if when == "daily" and ((minutes - _NIGHT_STARTS) % DAY_MINUTES < _NIGHT_LENGTH).all():
        when = "nightly"
    return f"{when} {' and '.join(sorted(_span(run, slots) for run in runs))}"


def _span(run: Ints, slots: int) -> str:
    minutes = DAY_MINUTES // slots
    return f"{format_clock(int(run[0]) * minutes)}-{format_clock((int(run[-1]) + 1) * minutes)}"


def _hourly(fast: Mask) -> str:
    if fast.shape[1] % 24:
        return ""
    by_hour = fast.reshape(7 * 24, -1)
    regular = np.flatnonzero(by_hour.mean(0) >= _ENOUGH)
    if len(regular) == by_hour.shape[1] or by_hour[:, regular].sum() < _ENOUGH * fast.sum():
        return ""
    return "hourly at " + ", ".join(f":{slot * 60 // by_hour.shape[1]:02}" for slot in regular)
