"""One series, drawn: the whole replay, and one day of it with the letters that learning gives."""

from dataclasses import dataclass, replace
from string import ascii_lowercase

import numpy as np

from analytics.common.arrays import Floats, Ints, Mask
from analytics.history.grid import RegularSeries
from analytics.learning.calendar import WeekCalendar
from analytics.learning.change_points import find_changes
from analytics.learning.presets import Settings
from analytics.learning.sax import encode_sax
from analytics.report.charts import (
    GREEN,
    PURPLE,
    RED,
    ChartLine,
    Dot,
    LineChart,
    Strip,
    linear_axis,
    time_axis,
)
from analytics.report.fleet import SeriesResult
from ceilometer_tiered.core.times import DAY, WEEK

_MOST_LETTERS = 96
MOST_DOTS = 300
_MOST_SHOWN = 6 * WEEK


@dataclass(frozen=True)
class SeriesDetail:
    result: SeriesResult
    whole: LineChart
    day: LineChart


def series_detail(result: SeriesResult, settings: Settings, of_misses: bool) -> SeriesDetail:
    """The charts of one series.

    The day is the one with the most misses, or else with the most polls.
    """
    track, series = result.track, result.track.series
    times, levels = np.arange(series.first, series.end) * series.step, series.levels()
    polls = track.start + np.flatnonzero(track.read[track.start :])
    length = min(DAY, _MOST_LETTERS * settings.slot)
    events = result.unseen if of_misses else polls
    start = _busiest(times[events], np.isin(events, result.anomalies), length, settings)
    # Some searches are slow, so they get only what is shown.
    shown = (np.abs(times - start) < _MOST_SHOWN / 2 + length) | (
        times[-1] - times[0] < _MOST_SHOWN
    )
    activity = np.full(len(times), np.nan)
    activity[shown] = find_changes(levels[shown], result.tolerance, settings.change_points)
    shown[: track.start] = False

    def draw(first: int, end: int, title: str, height: int) -> LineChart:
        inside = (times >= first) & (times < end)
        missed = result.unseen[inside[result.unseen]]
        missed = missed[:: 1 + len(missed) // (MOST_DOTS + 1)]
        return LineChart(
            f"{series.facts.key}, {title}",
            time_axis(first, end, settings.zone),
            linear_axis(np.nanmin(levels[inside]), np.nanmax(levels[inside]), steps=3),
            [
                ChartLine(
                    list(zip(times[inside].tolist(), levels[inside].tolist(), strict=True)), width=1
                )
            ],
            [Dot(times[cell], levels[cell], RED, 3) for cell in missed],
            [
                Strip(times[inside & (activity > 0)].tolist(), PURPLE),
                Strip(times[polls[inside[polls]]].tolist(), GREEN),
            ],
            height=height,
        )

    whole = draw(int(times[shown][0]), int(times[shown][-1]) + series.step, "over the replay", 80)
    day = draw(start, start + length, "on one day", 110)
    letters = _letters(series, activity, range(start, start + length, settings.slot), settings)
    return SeriesDetail(
        result,
        replace(whole, divider=(start, "the day below")),
        replace(day, letters=letters),
    )


def _busiest(events: Ints, lively: Mask, length: int, settings: Settings) -> int:
    """The start of the day, or part of one, with the most events; lively ones break ties."""
    calendar = WeekCalendar(int(events[0]), int(events[-1]), settings.zone, 60)
    seconds = calendar.slots_of(events) * 60 + events % 60
    parts = seconds // length
    first = int((parts == np.bincount(parts, 1 + lively / (len(events) + 1)).argmax()).argmax())
    return int(events[first] - seconds[first] % length)


def _letters(series: RegularSeries, activity: Floats, slots: range, settings: Settings) -> str:
    margin = 2 * series.step
    calendar = WeekCalendar(slots.start - margin, slots.stop + margin, settings.zone, settings.slot)
    first = max(slots.start // series.step - series.first, 0)
    cells = activity[first : slots.stop // series.step - series.first]
    means = calendar.mean_by_slot(series.first + first, series.step, cells)
    letters = encode_sax(means[None], settings.alphabet).letters.ravel()
    return "".join(
        ascii_lowercase[letter] if letter < settings.alphabet else "?"
        for letter in letters[calendar.slots_of(np.array(slots))]
    )
