"""One contest: the product at each budget, and each rival at the same polls."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from analytics.learning.learn import Forced
from analytics.learning.presets import Basis, load_preset
from analytics.learning.simulator import AgentOptions
from analytics.learning.track import Track
from analytics.replay.scoring import Score, score, yardsticks
from analytics.replay.trial import ReplaySetup
from benchmarks.rivals.frontier import Place, frontier, misses_at, neighbours
from benchmarks.rivals.scored import ScoredSeries, scored_series
from benchmarks.rivals.sweeps import AS_PUBLISHED, EVERY_TICK, LONGEST_WAIT, Setting, sweeps
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Sampling, Storage

LOG = logging.getLogger(__name__)

# The shipped preset that watches for what each yardstick counts.
PRESETS = {Basis.FLEET: "balanced", Basis.OWN: "cautious"}
TABLE_PRESETS = ("balanced", "aggressive")


@dataclass(frozen=True)
class Entry:
    parameters: dict[str, Any]
    score: Score


@dataclass(frozen=True)
class Match:
    """The product at a budget, and the share of anomalies that each rival misses at its polls."""

    budget: float
    product: Score
    rivals: dict[str, float | None]
    verdict: str


@dataclass(frozen=True)
class Contest:
    """`refused` has the reason for each budget that the product would not take."""

    form: str
    yardstick: Basis
    matches: list[Match]
    refused: dict[float, str]
    frontiers: dict[str, list[Entry]]
    as_published: Score


@dataclass(frozen=True)
class TableRow:
    preset: str
    sampling: Sampling
    storage: Storage
    by_fleet: Score
    by_own: Score


def contest(trial: ReplaySetup, form: str, yardstick: Basis, budgets: Sequence[float]) -> Contest:
    trial = replace(trial, settings=load_preset(PRESETS[yardstick]))
    scores, refused = {}, {}
    for budget in budgets:
        LOG.info("%s, %s yardstick: the product at %g", form, yardstick, budget)
        try:
            scores[budget] = _score(_at(trial, budget).run(AgentOptions()), yardstick)
        except TieredError as error:
            refused[budget] = error
    if not scores:
        raise refused[max(refused)]
    all_scored = scored_series(_at(trial, max(trial.settings.budget, min(scores))))
    frontiers = {}
    for name, settings in sweeps(all_scored, trial.settings.alphabet).items():
        LOG.info("%s, %s yardstick: %d settings of %s", form, yardstick, len(settings), name)
        frontiers[name] = _tune(settings, all_scored, yardstick, [s.polls for s in scores.values()])
    return Contest(
        form,
        yardstick,
        [judge(budget, each, frontiers) for budget, each in scores.items()],
        {budget: error.cause for budget, error in refused.items()},
        frontiers,
        _enter(all_scored, yardstick, AS_PUBLISHED).score,
    )


def places(entries: Sequence[Entry]) -> list[Place]:
    return [(entry.score.polls, entry.score.missed_of_anomalies) for entry in entries]


def judge(budget: float, ours: Score, frontiers: dict[str, list[Entry]]) -> Match:
    rivals = {name: misses_at(ours.polls, places(each)) for name, each in frontiers.items()}
    reached = {name: missed for name, missed in rivals.items() if missed is not None}
    best = min(reached, key=reached.__getitem__, default=None)
    if ours.longest_wait > LONGEST_WAIT:
        verdict = "no: it waits over six hours"
    elif best is None or ours.missed_of_anomalies < reached[best]:
        verdict = "yes"
    else:
        verdict = f"no: {best} {'ties' if ours.missed_of_anomalies == reached[best] else 'does'}"
    return Match(budget, ours, rivals, verdict)


def published_table(trial: ReplaySetup) -> list[TableRow]:
    rows = []
    samplings = (Sampling.CONSERVATIVE, Sampling.TIERED)
    storages = (Storage.CONSERVATIVE, Storage.AGGREGATED)
    for preset, sampling, storage in product(TABLE_PRESETS, samplings, storages):
        LOG.info("The published table: %s, %s, %s", preset, sampling, storage)
        rule_set = Forced(sampling, storage).onto(trial.rule_set)
        tracks = replace(trial, settings=load_preset(preset), rule_set=rule_set).run(AgentOptions())
        scores = _score(tracks, Basis.FLEET), _score(tracks, Basis.OWN)
        rows.append(TableRow(preset, sampling, storage, *scores))
    return rows


def _at(trial: ReplaySetup, budget: float) -> ReplaySetup:
    return replace(trial, settings=replace(trial.settings, budget=budget))


def _score(tracks: Sequence[Track], yardstick: Basis) -> Score:
    return score(tracks, yardsticks(tracks, yardstick))


def _tune(
    settings: list[Setting], all_scored: list[ScoredSeries], yardstick: Basis, wanted: list[float]
) -> list[Entry]:
    """A quick count picks the settings, in hindsight. The product's scorer gives their figures."""
    settings = [*settings, EVERY_TICK]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = dict(zip(settings, pool.map(partial(_count, all_scored), settings), strict=True))
        best = frontier(settings, counts.__getitem__)
        near = [best[index] for index in neighbours([counts[each][0] for each in best], wanted)]
        return list(pool.map(partial(_enter, all_scored, yardstick), near))


def _count(all_scored: list[ScoredSeries], setting: Setting) -> Place:
    samples = polls = missed = 0
    for scored in all_scored:
        polled = setting.poll(scored)
        samples += int(np.count_nonzero(scored.counted))
        polls += int(np.count_nonzero(scored.counted & polled))
        missed += int(np.count_nonzero(scored.anomalies & ~polled))
    return polls / samples, missed / samples


def _enter(all_scored: list[ScoredSeries], yardstick: Basis, setting: Setting) -> Entry:
    tracks = [scored.track(setting.poll(scored)) for scored in all_scored]
    return Entry(setting.parameters, _score(tracks, yardstick))
