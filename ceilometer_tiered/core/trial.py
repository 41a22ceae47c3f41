"""What another way of polling would have got of the readings that an agent does take."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ceilometer_tiered.core import Kind, SeriesKey, score
from ceilometer_tiered.core.decisions import rate
from ceilometer_tiered.core.score import Tally
from ceilometer_tiered.core.tracker import Series, Tracker

# The share of a sum by which it may be off. A tolerance is of one series, and says nothing of sums.
SUM_MARGIN = 0.01


@dataclass(slots=True)
class TrialTally(Tally):
    """A sum is of one meter's levels at one time, over all of the agent's resources."""

    sums: int = 0
    wrong_sums: int = 0


@dataclass(slots=True)
class _Span:
    """A series' readings since the last that the trial read. A delta is kept as its total."""

    times: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    sent: list[float] = field(default_factory=list)
    # The tick of the newest.
    number: int = 0


class Trial:
    """A tracker that is offered every reading, takes those that it would have read, and is scored.

    `every_tick` is whether readings come at every tick, and not only at default intervals.
    """

    def __init__(self, tick: int, skip_polls: bool, every_tick: bool) -> None:
        self.tracker = Tracker(tick, skip_polls)
        self.tally = TrialTally()
        self._every_tick = every_tick
        self._offered: dict[Series, tuple[float, float]] = {}
        self._spans: dict[SeriesKey, _Span] = {}
        # By meter and time: the true sum and a reader's, of the spans that have ended.
        self._sums: dict[str, dict[float, tuple[float, float]]] = defaultdict(dict)

    def offer(self, key: SeriesKey, value: float, tolerance: float) -> None:
        self._offered[self.tracker.series[key]] = value, tolerance

    def forget(self, key: SeriesKey) -> None:
        if series := self.tracker.series.get(key):
            self._offered.pop(series, None)
        self._spans.pop(key, None)
        self.tracker.forget(key)

    def play(self, number: int, now: float, fast: bool) -> None:
        """Decide on what was offered at the tick that has ended."""
        tracker, offered, self._offered = self.tracker, self._offered, {}
        if not offered or (self._every_tick and not fast):
            return
        tracker.begin(number, now, self._every_tick)
        counted = {}
        for series, reading in offered.items():
            step = 1 if self._every_tick else series.rule.default
            if number % step:
                continue
            counted[series] = reading
            span = self._spans.get(series.facts.key)
            if span and span.number != number - step:
                # A jump across a gap is no spike.
                del self._spans[series.facts.key]
        sent: dict[Series, float] = {}
        while due := tracker.due():
            for series, (value, _) in counted.items():
                if (series.call.owner, series.call.name) in due:
                    sent[series] = tracker.observe(series, self._unread(series, value))
        for series, (value, tolerance) in counted.items():
            self._extend(series, now, value, sent.get(series, math.nan), tolerance)
            self._spans[series.facts.key].number = number
        self._score_sums(series.facts.key for series in counted)

    def _score_sums(self, keys: Iterable[SeriesKey]) -> None:
        """Those that are whole, as each of the meter's series has been read since."""
        whole: dict[str, float] = {}
        for key in keys:
            whole[key.meter] = min(whole.get(key.meter, math.inf), self._spans[key].times[0])
        for meter, until in whole.items():
            sums = self._sums[meter]
            for true, shown in [sums.pop(time) for time in list(sums) if time <= until]:
                self.tally.sums += 1
                self.tally.wrong_sums += abs(shown - true) > SUM_MARGIN * abs(true)

    def _unread(self, series: Series, value: float) -> float:
        span = self._spans.get(series.facts.key)
        if series.kind is not Kind.DELTA or span is None:
            return value
        return value + span.values[-1] - span.values[0]

    def _extend(
        self, series: Series, now: float, value: float, sent: float, tolerance: float
    ) -> None:
        span, level = self._spans.setdefault(series.facts.key, _Span()), value
        if series.kind is Kind.DELTA:
            value += span.values[-1] if span.values else 0
            sent = value if sent == sent else sent
        if series.kind is not Kind.GAUGE:
            before, since = (span.values[-1], span.times[-1]) if span.times else (0, math.inf)
            level = rate(before, since, value, now, cumulative=True)
        span.times.append(now)
        span.values.append(value)
        span.levels.append(level)
        span.sent.append(sent)
        if sent != sent:
            return
        shown = list(span.levels)
        if series.kind is Kind.GAUGE:
            score.show_gauge(span.levels, span.sent, shown)
        else:
            score.show_counter(span.levels, span.sent, shown, span.values, span.times)
        score.count(self.tally, span.levels, shown, span.sent, 1, tolerance, series.rule.grain > 0)
        sums = self._sums[series.facts.key.meter]
        for time, true, seen in zip(span.times[1:], span.levels[1:], shown[1:], strict=True):
            if true == true:
                totals = sums.get(time, (0, 0))
                sums[time] = totals[0] + true, totals[1] + seen
        self._spans[series.facts.key] = _Span([now], [value], [level], [sent])
