"""From history to a plan."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.history._series import History
from analytics.history._shards import Shards, as_shards
from analytics.learning._budget import longest_silence, with_affordable_floor
from analytics.learning._correlation import find_correlations, profiles_for
from analytics.learning._placement import Place, Placement, place_series
from analytics.learning._rehearsal import rehearse
from analytics.learning._settings import Settings
from analytics.learning._storage import Rules, storage_rule, with_fleet_followers
from analytics.learning._survey import Subject, Survey, survey_history
from analytics.profiling._answer import Correlation
from ceilometer_tiered._core.plan import Assignment, Plan, Provenance
from ceilometer_tiered._core.policy import (
    UNMATCHED,
    Policy,
    Row,
    Rulebook,
    Sampling,
    Storage,
    Verdict,
)
from ceilometer_tiered._core.series import SeriesKey, owner_of
from ceilometer_tiered._core.times import WEEK, format_time

LOG = logging.getLogger(__name__)

# Older weeks say little about the next one.
RECENT = 8 * WEEK
BY_POLICY = Place(None, "policy: its profile asks for conservative sampling")


@dataclass(frozen=True)
class Forced:
    """Rules that every series is put under, whatever its profile."""

    sampling: Sampling | None = None
    storage: Storage | None = None

    def onto(self, rulebook: Rulebook) -> Rulebook:
        def force(policy: Policy) -> Policy:
            return Policy(self.sampling or policy.sampling, self.storage or policy.storage)

        rows = (*rulebook.mapping.rows, Row({}, UNMATCHED))
        forced = tuple(replace(row, policy=force(row.policy)) for row in rows)
        return replace(rulebook, mapping=replace(rulebook.mapping, rows=forced))


def learn(
    history: History | Shards,
    settings: Settings,
    rulebook: Rulebook,
    forced: Forced | None = None,
    correlations: Sequence[Correlation] = (),
) -> Plan:
    forced = forced or Forced()
    shards = _recent(as_shards(history))
    tick = min(shards.steps.values())
    settings = with_affordable_floor(settings, tick)
    survey = survey_history(shards, settings)
    verdicts = _judge(survey.subjects, rulebook, forced)
    rules = {
        subject.facts.key: storage_rule(subject.tolerance, verdict, forced.storage, settings)
        for subject, verdict in zip(survey.subjects, verdicts, strict=True)
    }
    if forced.storage is None:
        rules = with_fleet_followers(rules, shards, correlations)
    placement = place_series(_tierable(survey, verdicts, rules), settings, tick)
    plan = Plan(
        tick=tick,
        zone=settings.zone,
        tiers=placement.schedules,
        series=_assignments(survey.subjects, verdicts, rules, placement),
        tuning=placement.tuning,
        rulebook=rulebook,
        learned=Provenance(
            survey.first, survey.last, settings.method, settings.name, settings.budget
        ),
    )
    return replace(plan, tuning=rehearse(plan, survey, settings))


def learn_with_correlations(
    history: History | Shards, settings: Settings, rulebook: Rulebook, forced: Forced | None = None
) -> Plan:
    """Learn, first marking as not independent each meter that moves with another."""
    shards = as_shards(history)
    found = find_correlations(shards)
    rulebook = replace(rulebook, profiles=(*rulebook.profiles, *profiles_for(found)))
    return learn(shards, settings, rulebook, forced, found)


def _recent(shards: Shards) -> Shards:
    first, last = shards.span
    if last - first < RECENT:
        return shards
    recent = shards.between(last - RECENT + 1, None)
    LOG.warning(
        "learning from the last eight weeks, up to %s; %d series have no sample in them",
        format_time(last),
        len(shards.extents) - len(recent.extents),
    )
    return recent


def _judge(subjects: list[Subject], rulebook: Rulebook, forced: Forced) -> list[Verdict]:
    _warn_of_idle_profiles(rulebook, subjects)
    verdicts = [rulebook.judge(subject.facts).for_kind(subject.kind) for subject in subjects]
    if forced.sampling is None:
        return verdicts
    return [replace(v, policy=replace(v.policy, sampling=forced.sampling)) for v in verdicts]


def _tierable(survey: Survey, verdicts: list[Verdict], rules: Rules) -> Survey:
    subjects = [replace(s, keep_alive=longest_silence(rules[s.facts.key])) for s in survey.subjects]
    tiered = np.array([verdict.policy.sampling is Sampling.TIERED for verdict in verdicts])
    return replace(survey, subjects=subjects).select(tiered)


def _assignments(
    subjects: list[Subject], verdicts: list[Verdict], rules: Rules, placement: Placement
) -> dict[SeriesKey, Assignment]:
    series = {}
    for subject, verdict in zip(subjects, verdicts, strict=True):
        place = placement.places.get(subject.facts.key, BY_POLICY)
        series[subject.facts.key] = Assignment(
            kind=subject.kind,
            sampling=verdict.policy.sampling,
            tier=place.tier,
            tolerance=subject.tolerance,
            storage=rules[subject.facts.key],
            habit=place.habit,
            rhythm=place.rhythm,
            reason=place.reason,
            flags=tuple(sorted(verdict.flags)),
            profiles=verdict.profiles,
        )
    return series


def _warn_of_idle_profiles(rulebook: Rulebook, subjects: list[Subject]) -> None:
    for profile in rulebook.profiles:
        if not any(
            profile.selector.matches(subject.facts, owner_of(subject.facts.key.resource_id))
            for subject in subjects
        ):
            LOG.warning(
                "the profile %r selects nothing in this history; agents still apply it to the "
                "projects and metadata that they see",
                profile.name,
            )
