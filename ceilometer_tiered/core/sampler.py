"""The decisions of one agent: what to read at each tick, and what that catches and loses."""

from dataclasses import dataclass, replace

from ceilometer_tiered.core import Facts, Kind, SeriesKey, is_reading
from ceilometer_tiered.core.decisions import BETWEEN, Cause
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.tracker import Series, Tracker
from ceilometer_tiered.core.trial import Trial, TrialTally

__all__ = ["Cause", "Sampler", "Series", "Spikes", "TrialTally"]


@dataclass(frozen=True)
class Spikes:
    """The control group's spikes, and how many a reader would have seen under each polling."""

    all: int = 0
    by_tiers: int = 0
    by_stock: int = 0


class Sampler(Tracker):
    """A tracker that also tries the tiers and stock on the control group, and runs shadow mode."""

    def __init__(self, tick: int, skip_polls: bool = False) -> None:
        super().__init__(tick, skip_polls)
        self._tiers = Trial(tick, skip_polls, every_tick=True)
        self._stock = Trial(tick, skip_polls=False, every_tick=True)
        self._shadow = Trial(tick, skip_polls, every_tick=False)
        self._trials = (self._tiers, self._stock, self._shadow)
        self._tried: dict[Series, tuple[Trial, ...]] = {}

    @property
    def spikes(self) -> Spikes:
        """Since the agent started. A spike counts once the next reading has shown what was seen."""
        tiers, stock = self._tiers.tally, self._stock.tally
        count = max(tiers.anomalies, stock.anomalies)
        return Spikes(count, tiers.anomalies - tiers.unseen, stock.anomalies - stock.unseen)

    @property
    def shadow(self) -> TrialTally:
        """Of stock's samples, what would have been read, stored and wrong but for shadow mode."""
        return replace(self._shadow.tally)

    def obey(self, plan: EffectivePlan) -> None:
        if plan is self.rules.effective_plan:
            return
        self._play_trials()
        super().obey(plan)
        self._tiers.tracker.obey(replace(plan, plan=plan.plan and replace(plan.plan, control=())))
        self._shadow.tracker.obey(replace(plan, shadow=False) if plan.shadow else AS_STOCK)
        for series in self.series.values():
            self._enrol(series)

    def track(
        self, facts: Facts, kind: Kind, interval: int, call: str, may_skip: bool = True
    ) -> Series:
        series = super().track(facts, kind, interval, call, may_skip)
        self._enrol(series)
        return series

    def forget(self, key: SeriesKey) -> None:
        if series := self.series.get(key):
            for trial in self._tried.pop(series, ()):
                trial.forget(key)
        super().forget(key)

    def begin(self, number: int, now: float, fast: bool) -> None:
        self._play_trials()
        super().begin(number, now, fast)

    def due(self) -> dict[tuple[str, str], Cause]:
        """Unless polls may be skipped, default intervals are the agent's own affair."""
        due = super().due()
        if self._skip_polls:
            return due
        return {call: cause for call, cause in due.items() if cause is not Cause.DEFAULT}

    def observe(self, series: Series, value: float) -> float:
        if not is_reading(value):
            return value
        for trial in self._tried.get(series, ()):
            trial.offer(series.facts.key, value, series.rule.tolerance)
        return super().observe(series, value)

    def _enrol(self, series: Series) -> None:
        told = self.rules.effective_plan
        trials: tuple[Trial, ...] = ()
        if told.plan and series.call.owner in told.plan.control:
            trials += (self._tiers, self._stock)
        if told.plan and told.shadow:
            trials += (self._shadow,)
        for trial in set(self._tried.pop(series, ())) - set(trials):
            trial.forget(series.facts.key)
        for trial in trials:
            trial.tracker.track(
                series.facts, series.kind, series.interval, series.call.name, series.may_skip
            )
        if trials:
            self._tried[series] = trials

    def _play_trials(self) -> None:
        # One instance alone would find another threshold than its host has.
        self._tiers.tracker.budgets[BETWEEN] = replace(self.budgets[BETWEEN], earned=0, spent=0)
        for trial in self._trials:
            trial.play(self.tick.number, self._now, self.tick.fast)
