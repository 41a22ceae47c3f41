"""From history to a plan."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from analytics.history._series import History, between, span
from analytics.learning._placement import Place, place_series
from analytics.learning._settings import Settings
from analytics.learning._survey import Subject, survey_history
from ceilometer_tiered._core.plan import Assignment, Keep, Plan, Provenance, StorageRule
from ceilometer_tiered._core.policy import Rulebook, Sampling, Storage, Verdict
from ceilometer_tiered._core.profile import CHARGED
from ceilometer_tiered._core.series import owner_of
from ceilometer_tiered._core.times import WEEK, format_time

LOG = logging.getLogger(__name__)

# Older weeks say little about the next one.
_RECENT = 8 * WEEK
_BY_POLICY = Place(None, "policy: its profile asks for conservative sampling")


@dataclass(frozen=True)
class Forced:
    """Rules that every series is put under, whatever its profile."""

    sampling: Sampling | None = None
    storage: Storage | None = None


def learn(
    history: History, settings: Settings, rulebook: Rulebook, forced: Forced | None = None
) -> Plan:
    forced = forced or Forced()
    survey = survey_history(_recent(history), settings)
    verdicts = [rulebook.judge(subject.facts) for subject in survey.subjects]
    _warn_of_idle_profiles(rulebook, survey.subjects)
    samplings = [forced.sampling or verdict.policy.sampling for verdict in verdicts]
    tick = min(subject.step for subject in survey.subjects)
    rules = [
        _storage_rule(subject, verdict, forced.storage, settings)
        for subject, verdict in zip(survey.subjects, verdicts, strict=True)
    ]
    survey = replace(survey, subjects=list(map(_with_keep_alive, survey.subjects, rules)))
    tierable = survey.select(np.array([each is Sampling.TIERED for each in samplings]))
    placement = place_series(tierable, settings, tick)

    series = {}
    for subject, verdict, sampling, rule in zip(
        survey.subjects, verdicts, samplings, rules, strict=True
    ):
        place = placement.places.get(subject.facts.key, _BY_POLICY)
        series[subject.facts.key] = Assignment(
            kind=subject.kind,
            sampling=sampling,
            tier=place.tier,
            tolerance=subject.tolerance,
            storage=rule,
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


def _recent(history: History) -> History:
    first, last = span(history)
    if last - first < _RECENT:
        return history
    recent = between(history, last - _RECENT + 1, None)
    LOG.warning(
        "learning from the last eight weeks, up to %s; %d series have no sample in them",
        format_time(last),
        len(history) - len(recent),
    )
    return recent


def _storage_rule(
    subject: Subject, verdict: Verdict, forced: Storage | None, settings: Settings
) -> StorageRule:
    if (forced or verdict.policy.storage) is Storage.CONSERVATIVE:
        return StorageRule()
    if CHARGED in verdict.flags and forced is None:
        return StorageRule(Keep.USAGE)
    return StorageRule(Keep.ON_CHANGE, settings.deadband * subject.tolerance, settings.keep_alive)


def _with_keep_alive(subject: Subject, rule: StorageRule) -> Subject:
    return replace(subject, keep_alive=rule.keep_alive) if rule.keep is Keep.ON_CHANGE else subject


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
