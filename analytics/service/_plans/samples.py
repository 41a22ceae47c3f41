"""A series' recent points, which of them were sent, and why.

Samples carry no reason. So a point counts as sent if the add-on stored it or if restoring could not
have made it, and its reason follows from the poll records, the plan and the overrides.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from analytics.service._gnocchi import read_points
from analytics.service._plans.series import Standing
from analytics.service._protection.overrides import overrides_by_start
from analytics.service._results import Json
from analytics.service._service import Service
from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.plan import EffectivePlan, Override, OverrideKind, StorageMode
from ceilometer_tiered.core.policy import SelectorIndex
from ceilometer_tiered.core.sampling import describe_watch, next_poll
from ceilometer_tiered.core.times import DAY, format_time

_POINTS_SHOWN = 288
_OF_CAUSE = {"floor": "its tier's floor", "schedule": "a window of its tier"}


@dataclass(frozen=True)
class _Point:
    """A level is a gauge's value, or a rate. `is_own` is false for a point that was filled in."""

    time: int
    level: float
    is_own: bool


def recent_samples(service: Service, key: SeriesKey) -> Json:
    now, standing = service.context.now(), service.series.standing(key)
    # The day before shows what a reader was last told.
    step, values, stored = read_points(service.context, key, now - 2 * DAY)
    agent, polls = service.agents.polls_of(key, now - 2 * DAY)
    with service.context.database.reading() as connection:
        starts = overrides_by_start(connection, now)
    matching = SelectorIndex(each for each, _ in starts).matching(standing.facts)
    own = [(each, start) for each, start in starts if any(each is m for m in matching)]
    judge = _Reasons(standing, agent, polls, own, step)
    points = list(_points(values, stored, standing.kind, step))
    judged = judge.all(points[-2 * _POINTS_SHOWN :])
    shown = [each for each in judged if each["time"] >= now - DAY][-_POINTS_SHOWN:]
    return {
        "step": step,
        "is_rate": standing.kind is not Kind.GAUGE,
        "points": [each | {"at": format_time(each["time"])} for each in shown],
    }


def _points(values: dict[int, float], stored: set[int], kind: Kind, step: int) -> Iterator[_Point]:
    times = sorted(values)
    if kind is Kind.CUMULATIVE:
        pairs = pairwise(times)
        levels = {b: (values[b] - values[a]) / (b - a) for a, b in pairs if values[b] >= values[a]}
    else:
        levels = {t: values[t] / (step if kind is Kind.DELTA else 1) for t in times}
    # The first may be missing only because the add-on's query starts a moment later.
    has_add_on = not stored.issuperset(times[1:])
    # Restored points are rounded to whole numbers.
    slack = 0 if kind is Kind.GAUGE else 2 / step
    times = sorted(levels)
    for index, time in enumerate(times):
        # A held gauge steps at a sample, and a counter's line bends after one.
        beside = index - 1 if kind is Kind.GAUGE else index + 1
        if has_add_on and 0 < index < len(times) - 1:
            is_own = time in stored
        elif 0 <= beside < len(times):
            is_own = not math.isclose(levels[time], levels[times[beside]], abs_tol=slack)
        else:
            is_own = not has_add_on and kind is not Kind.GAUGE
        yield _Point(time, levels[time], is_own)


class _Reasons:
    def __init__(
        self,
        standing: Standing,
        agent: Json | None,
        polls: dict[float, bool],
        overrides: list[tuple[Override, int]],
        step: int,
    ) -> None:
        self._standing, self._overrides, self._step = standing, overrides, step
        self._polled = {int(time) // step * step for time, was in polls.items() if was}
        is_live = polls and agent and not agent["shadow"]
        self._first = int(min(polls)) // step * step if is_live else math.inf
        watch = agent and agent["watch"]
        meter = standing.facts.key.meter
        self._has_look = watch and watch["state"] == "on" and meter not in watch["unwatched_meters"]

    def all(self, points: list[_Point]) -> Iterator[Json]:
        """Each point, with the level that was last sent and the tolerance around that."""
        last = None
        for point, following in zip(points, [*points[1:], None], strict=False):
            tolerance, why = self._judge(point, last or point, following)
            last = point if why or last is None else last
            judged = {"held": last.level, "tolerance": tolerance, "why": why}
            yield {"time": point.time, "level": point.level} | judged

    def _judge(
        self, point: _Point, last: _Point, following: _Point | None
    ) -> tuple[float | None, str | None]:
        standing, plan = self._standing, self._standing.plan
        assignment = plan.series.get(standing.facts.key)
        tolerance = assignment.tolerance if assignment else None
        overrides = tuple(each for each, start in self._overrides if start <= point.time)
        if point.time < self._first:
            return tolerance, "polled as stock does"
        if point.time >= (standing.suspended_at or math.inf):
            return tolerance, "plans are suspended"
        for each in overrides:
            if each.ground not in (OverrideKind.PIN, OverrideKind.DRIFT):
                return tolerance, f"an override: {each.ground}"
        effective = replace(standing.effective, overrides=overrides)
        watch: Any = describe_watch(effective, standing.facts, standing.kind, plan.tick)
        if watch and self._has_look:
            why = self._why_watched(watch, point, last, following)
            return watch["tolerance"], why
        keeps_all = not assignment or assignment.storage.keep is StorageMode.ALL
        if point.is_own or (keeps_all and point.time in self._polled):
            return tolerance, self._why_polled(effective, point.time)
        return tolerance, None

    def _why_watched(
        self, watch: Json, point: _Point, last: _Point, following: _Point | None
    ) -> str | None:
        limit = math.inf if watch["tolerance"] is None else watch["tolerance"]
        # The watch sends such a look, though a counter that keeps its new rate has no bend there.
        if abs(point.level - last.level) > limit:
            return "it left its tolerance"
        if not point.is_own:
            return None
        is_before_a_change = following and abs(following.level - point.level) > limit
        if self._standing.kind is not Kind.GAUGE and is_before_a_change:
            return "the reading before a change"
        if point.time - last.time >= watch["keep_alive"] - self._step:
            return "its keep-alive"
        return "it left its estimated tolerance" if watch["estimated"] else "another cause"

    def _why_polled(self, effective: EffectivePlan, time: int) -> str:
        tick = self._standing.plan.tick
        due = next_poll(effective, self._standing.facts, time - tick, tick, tick)
        if due.when > time:
            return "the risk of a change"
        return _OF_CAUSE.get(due.cause, str(due.cause))
