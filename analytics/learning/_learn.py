"""From history to a plan."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.history._series import History, between, span
from analytics.learning._budget import longest_silence
from analytics.learning._correlation import find_correlations, profiles_for
from analytics.learning._placement import Place, place_series
from analytics.learning._settings import Settings
from analytics.learning._storage import storage_rule, with_followers
from analytics.learning._survey import Subject, survey_history
from analytics.profiling._answer import Correlation
from ceilometer_tiered._core.plan import Assignment, Plan, Provenance, StorageRule
from ceilometer_tiered._core.policy import Rulebook, Sampling, Storage
from ceilometer_tiered._core.series import owner_of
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


def learn(
    history: History,
    settings: Settings,
    rulebook: Rulebook,
    forced: Forced | None = None,
    correlations: Sequence[Correlation] = (),
) -> Plan:
    forced = forced or Forced()
    history = _recent(history)
    survey = survey_history(history, settings)
    verdicts = [rulebook.judge(subject.facts) for subject in survey.subjects]
    _warn_of_idle_profiles(rulebook, survey.subjects)
    samplings = [forced.sampling or verdict.policy.sampling for verdict in verdicts]
    tick = min(subject.step for subject in survey.subjects)
    rules = {
        subject.facts.key: storage_rule(subject.tolerance, verdict, forced.storage, settings)
        for subject, verdict in zip(survey.subjects, verdicts, strict=True)
    }
    if forced.storage is None:
        rules = with_followers(rules, history, correlations, earlier={})
    subjects = [_with_keep_alive(subject, rules[subject.facts.key]) for subject in survey.subjects]
    survey = replace(survey, subjects=subjects)
    tierable = survey.select(np.array([each is Sampling.TIERED for each in samplings]))
    placement = place_series(tierable, settings, tick)

    series = {}
    for subject, verdict, sampling in zip(survey.subjects, verdicts, samplings, strict=True):
        place = placement.places.get(subject.facts.key, BY_POLICY)
        series[subject.facts.key] = Assignment(
            kind=subject.kind,
            sampling=sampling,
            tier=place.tier,
            tolerance=subject.tolerance,
            storage=rules[subject.facts.key],
            habit=place.habit,
            reason=place.reason,
            flags=tuple(sorted(verdict.flags)),
            profiles=verdict.profiles,
        )
    return Plan(
        tick=tick,
        zone=settings.zone,
        tiers=placement.schedules,
        series=series,
        tuning=placement.tuning,
        rulebook=rulebook,
        learned=Provenance(
            survey.first, survey.last, settings.method, settings.name, settings.budget
        ),
    )


def learn_with_correlations(
    history: History, settings: Settings, rulebook: Rulebook, forced: Forced | None = None
) -> Plan:
    """Learn, first marking as not independent each meter that moves with another."""
    found = find_correlations(history)
    rulebook = replace(rulebook, profiles=(*rulebook.profiles, *profiles_for(found)))
    return learn(history, settings, rulebook, forced, found)


def _recent(history: History) -> History:
    first, last = span(history)
    if last - first < RECENT:
        return history
    recent = between(history, last - RECENT + 1, None)
    LOG.warning(
        "learning from the last eight weeks, up to %s; %d series have no sample in them",
        format_time(last),
        len(history) - len(recent),
    )
    return recent


def _with_keep_alive(subject: Subject, rule: StorageRule) -> Subject:
    return replace(subject, keep_alive=longest_silence(rule))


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
