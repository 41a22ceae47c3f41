"""Each tier's response, fitted by logistic regression to a play of the history's last days."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from analytics.common.arrays import Floats, Ints, Mask
from analytics.history.grid import RegularSeries
from analytics.learning.simulator import AgentOptions, Simulator, make_simulators
from analytics.learning.track import Track
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.decisions import DEFAULT
from ceilometer_tiered.core.plan import EffectivePlan, Plan
from ceilometer_tiered.core.plan.model import ACTIVITY_POWER, Response
from ceilometer_tiered.core.times import WEEK

TICKS_AN_INTERVAL = 5

_MOST_ROWS_OF_A_KIND = 100_000
# The pull towards the defaults, and of a tier towards the fleet. It takes a few hundred spikes to
# move a power far.
_PRIOR, _PRIOR_OF_BASE = 100.0, 5.0
_HEAVIEST, _FARTHEST_SHIFT = 3.0, 50.0
# A fit sees what a poll finds, but not what it teaches the polls after it. So it undervalues
# waiting and recent activity, and is taken only half way.
_TRUST = 0.5


def with_responses(plan: Plan, sample: Sequence[RegularSeries], fit: bool) -> Plan:
    """The plan with its tiers' responses, if they are to be fitted, and the polls they make."""
    fleet = [series for series in sample if plan.series[series.facts.key].tier]
    if not fleet or not plan.learned or plan.tuning.budget >= 1:
        return plan
    start = plan.learned.last - min(WEEK, (plan.learned.last - plan.learned.first) // 2)
    if fit:
        plan = _fitted(plan, _simulators(_as_weighed_by(start, plan, fleet), fleet, start))
    causes = defaultdict(list)
    for simulator in _simulators(plan, fleet, start):
        simulator.play()
        for track in simulator.tracks:
            played = track.causes[track.start :][~np.isnan(track.series.values[track.start :])]
            causes[plan.series[track.series.facts.key].tier].append(played[played != DEFAULT])
    polls = {name: np.concatenate(each) > 0 for name, each in causes.items()}
    tiers = {
        name: replace(tier, polls=round(float(polls[name].mean()), 3))
        if len(polls.get(name, ()))
        else tier
        for name, tier in plan.tiers.items()
    }
    return replace(plan, tiers=tiers)


def _simulators(plan: Plan, fleet: Sequence[RegularSeries], start: int) -> list[Simulator]:
    """History has nothing finer than its step, so that stands in for the agents' tick."""
    simulators = []
    for step in sorted({series.step for series in fleet}):
        options = AgentOptions(True, TICKS_AN_INTERVAL * step, skip_polls=False)
        alike = [series for series in fleet if series.step == step]
        simulators += make_simulators(EffectivePlan(plan), alike, start, options)[1]
    return simulators


def _as_weighed_by(start: int, plan: Plan, fleet: Sequence[RegularSeries]) -> Plan:
    """A weight that had seen the days that are played would be trusted far too much."""
    series = {}
    for each in fleet:
        assignment = plan.series[each.facts.key]
        sizes = _step_sizes(each, assignment.tolerance)[: max(start // each.step - each.first, 0)]
        activity = np.minimum(sizes[sizes > 0.1], 1) ** ACTIVITY_POWER
        weight = activity.sum() / max((sizes >= 0).sum(), 1) * plan.tick / each.step
        series[each.facts.key] = replace(assignment, weight=float(weight))
    return replace(plan, series=series)


@np.errstate(over="ignore")
def _step_sizes(series: RegularSeries, tolerance: float) -> Floats:
    """In tolerances, and NaN where there is no step. With no tolerance, any step is past it."""
    steps = np.abs(np.diff(series.levels(), prepend=np.nan))
    return np.asarray(steps / (tolerance or np.finfo(float).tiny))


def _spikes(track: Track, tolerance: float) -> Floats:
    """1 where a poll would show a spike, 0 where not, and NaN where that is unknown."""
    sizes = _step_sizes(track.series, tolerance)
    if track.series.kind is not Kind.GAUGE:
        # A counter's reading ends one rate and starts the next.
        sizes = np.fmax(sizes, np.append(sizes[1:], np.nan))
    return np.where(np.isnan(sizes), np.nan, sizes > 1)


def _fitted(plan: Plan, simulators: Sequence[Simulator]) -> Plan:
    """Fitted to every tick's outcome, where a sampler knows only those that it polls."""
    numbers = {name: number for number, name in enumerate(plan.tiers)}
    parts = []
    for simulator in simulators:
        told = [plan.series[track.series.facts.key] for track in simulator.tracks]
        tiers = np.array([numbers[each.tier or ""] for each in told])
        spikes = [
            _spikes(t, each.tolerance) for t, each in zip(simulator.tracks, told, strict=True)
        ]
        for ticks, block in simulator.play_with_predictors():
            outcomes = np.full(block.values.shape, np.nan)
            for index, track in enumerate(simulator.tracks):
                cells, rows = track.overlap(ticks)
                outcomes[rows, index] = spikes[index][cells]
            counted = np.nonzero(~np.isnan(outcomes) & ~np.isnan(block.predictors[:, :, 0]))
            parts.append((block.predictors[counted], outcomes[counted] > 0, tiers[counted[1]]))
    if not parts:
        return plan
    predictors, spiked, of_row = (np.concatenate(each) for each in zip(*parts, strict=True))
    drawn, counts = _thin(spiked)
    predictors, spiked, of_row = predictors[drawn].astype(float), spiked[drawn], of_row[drawn]
    default = np.array(astuple(Response()))
    of_fleet = fit_powers(predictors, spiked, counts, default)

    def response(powers: Floats, rows: Mask | slice) -> Response:
        trusted = default + _TRUST * (powers - default)
        # The base is set so that the odds stay true, since the least odds for a poll go by them.
        risks = trusted[0] + np.einsum("ij,j->i", predictors[rows], trusted[1:])
        found = counts[rows][spiked[rows]].sum() + _PRIOR_OF_BASE

        def excess(shift: float) -> float:
            foretold = (counts[rows] * expit(risks + shift)).sum() + _PRIOR_OF_BASE * np.exp(shift)
            return float(foretold - found)

        trusted[0] += brentq(excess, -_FARTHEST_SHIFT, _FARTHEST_SHIFT, xtol=0.005)
        return Response(*trusted.round(2).tolist())

    fitted = {}
    for number, (name, tier) in enumerate(plan.tiers.items()):
        own = of_row == number
        powers = fit_powers(predictors[own], spiked[own], counts[own], of_fleet)
        fitted[name] = replace(tier, response=response(powers, own))
    general = replace(plan.general, response=response(of_fleet, slice(None)))
    return replace(plan, tiers=fitted, general=general)


def _thin(spiked: Mask) -> tuple[Ints, Floats]:
    """A bounded draw of each kind of row, and how many rows each one drawn stands for."""
    totals = np.where(spiked, spiked.sum(), (~spiked).sum())
    counts = np.maximum(totals / _MOST_ROWS_OF_A_KIND, 1)
    drawn = np.flatnonzero(np.random.default_rng(0).random(len(spiked)) * counts < 1)
    return drawn, counts[drawn]


def fit_powers(predictors: Floats, spiked: Mask, counts: Floats, usual: Floats) -> Floats:
    """The base and the powers, none negative. Each row of predictors stands for `counts` ticks."""
    if not spiked.any():
        return usual
    # Centred, so that the base does not have to move with every power.
    centre = np.concatenate(([0], predictors[spiked].mean(0)))
    rows = np.ascontiguousarray((np.column_stack([np.ones(len(spiked)), predictors]) - centre).T)
    start = usual.copy()
    start[0] += start @ centre
    prior = np.array([_PRIOR_OF_BASE] + [_PRIOR] * predictors.shape[1])
    scale = float(counts[spiked].sum())

    def loss(powers: Floats) -> tuple[float, Floats]:
        # einsum adds in one order, where BLAS's depends on its threads.
        risk = np.einsum("i,ij->j", powers, rows)
        misfit = np.einsum("j,j->", counts, np.logaddexp(0, risk) - risk * spiked)
        slope = np.einsum("ij,j->i", rows, counts * (expit(risk) - spiked))
        pull = prior * (powers - start)
        return (misfit + pull @ (powers - start) / 2) / scale, (slope + pull) / scale

    bounds = [(None, None)] + [(0, _HEAVIEST)] * predictors.shape[1]
    best: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    best[0] -= best @ centre
    return best
