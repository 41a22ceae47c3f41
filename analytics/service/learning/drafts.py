"""Drafting a plan: a fresh one, or the active one with some series learned again."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import asdict, dataclass, field, replace

import sqlalchemy as sa

from analytics.history.series import History
from analytics.learning.correlation import find_correlations, profiles_for
from analytics.learning.learn import learn, reclassify
from analytics.learning.presets import load_preset
from analytics.learning.revisions import Selection, awaits_a_tier, carry_over
from analytics.learning.sample import sampled_history
from analytics.profile_sources.answer import Answer
from analytics.replay.previews import preview
from analytics.service.jobs.queue import Job
from analytics.service.learning.reader import HistoryReader, batches
from analytics.service.plans.plans import find_plan, last_accepted
from analytics.service.protection.profiles import HISTORY
from analytics.service.protection.rules import is_outdated
from analytics.service.results import Json
from analytics.service.service import Service
from analytics.store.database import delete_by_key, read_state
from analytics.store.plans import load_facts, load_plan
from analytics.store.tables import MISSING_SERIES, PLAN_SERIES, hash_of
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of
from ceilometer_tiered.core.plan import Assignment, Plan
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.times import DAY, HOUR, WEEK

_READ_ON_REQUEST = 8 * WEEK
_READ_PERIODICALLY = 2 * WEEK
_DAYS_TO_REFRESH_ALL = 14
_FEWEST_REFRESHES = 1000
_SERIES_PREVIEWED = 1500

_SOONEST_REFRESH = 2 * WEEK
_REFRESH_SPREAD_DAYS = 28
# Daily jobs start a little early or late.
_SLACK = HOUR
_GONE_AFTER = 3 * DAY


@dataclass(frozen=True)
class Draft:
    """A plan, and the series that were read for it. `kept` says why one could not be judged."""

    plan: Plan
    findings: Answer | None
    facts: Mapping[SeriesKey, Facts]
    due: Mapping[SeriesKey, int]
    kept: Mapping[SeriesKey, str] = field(default_factory=dict)


class Drafter:
    """Drafts one job's plans, from the state in which the job began."""

    def __init__(self, service: Service, job: Job) -> None:
        self._service, self._job = service, job
        self._conf, self._now = service.context.conf, service.context.now()
        self._settings = load_preset(self._conf.learning.preset)
        self.reader = HistoryReader(service)
        with service.context.database.reading() as connection:
            self.base_id = plan_id = read_state(connection).active_plan
            self.base = load_plan(connection, plan_id) if plan_id else None
            self.facts = load_facts(connection, plan_id) if plan_id else {}
            self.due = load_due(connection, plan_id) if plan_id else {}
            row = find_plan(connection, plan_id) if plan_id else None
            accepted = last_accepted(connection)
            self._sources = sources = service.profiles.answers(connection, plan_id)
        self.base_preview: Json = (row.preview if row else None) or {}
        self.accepted_preview: Json = (accepted.preview if accepted else None) or {}
        self._base_created: int = row.created if row else 0
        self._rule_set = sources.rules_for_plans
        self._sample: History | None = None
        # While no candidate is applied, more series come due each day.
        self._refreshes_left = max(len(self.facts) // _DAYS_TO_REFRESH_ALL, _FEWEST_REFRESHES)

    def afresh(self) -> Draft:
        """Learn every series. Those that cannot be read stay as the active plan has them."""
        with self.reader.stream() as shards:
            if not shards.extents:
                raise TieredError("there is no history yet", "Check [history] locations, or wait")
            self._require_mostly_read()
            found = find_correlations(shards) if self._conf.learning.find_correlations else []
            findings = Answer(tuple(profiles_for(found)), correlations=tuple(found))
            known = replace(self._sources, by_source=self._sources.by_source | {HISTORY: findings})
            plan = learn(shards, self._settings, known.rules_for_plans)
            last_week = shards.between(shards.span[1] + 1 - WEEK, None)
            dense = any(each.samples > 1 for each in last_week.extents)
            self._sample = sampled_history(last_week) if dense else []
        extents = {e.facts.key: e for e in shards.extents if e.facts.key in plan.series}
        if self.base:
            lacking = self.base.series.keys() - (plan.series.keys() - self.reader.lacking())
            carried = lacking - self._gone(self.base)
            plan = carry_over(self.base, plan, carried)
            extents = {key: each for key, each in extents.items() if key not in carried}
        due = {k: next_due(k, plan.series[k], e.first, self._now) for k, e in extents.items()}
        return Draft(plan, findings, {key: each.facts for key, each in extents.items()}, due)

    def selected(self, base: Plan, selection: Selection) -> Draft:
        return self._relearn(base, _READ_ON_REQUEST, lambda facts: selection.picks(facts, base))

    def all_that_is_due(self, base: Plan) -> Draft:
        """Learn the series that are new, outdated or due, and drop those that are gone."""
        draft = self._relearn(
            base,
            _READ_PERIODICALLY,
            lambda f: self._is_due(f, base.series.get(f.key)),
            with_sample=True,
        )
        if not self.reader.listed:
            raise TieredError("history lists no series at all", "Check [history] locations")
        gone = self._gone(base)
        series = {key: each for key, each in draft.plan.series.items() if key not in gone}
        return replace(draft, plan=carry_over(base, replace(draft.plan, series=series), ()))

    def preview(self, plan: Plan, owners: Container[str] | None = None) -> Json:
        """The figures of the whole plan, from a sample of all its series, or of some owners'."""
        if self._sample is None:
            sampled = _sample_of(plan.series)
            with self.reader.stream(WEEK, lambda facts: facts.key in sampled) as shards:
                self._sample = shards.load(sampled)
        plan = replace(plan, rule_set=plan.rule_set or self._rule_set)
        sample = [
            s for s in self._sample if owners is None or owner_of(s.key.resource_id) in owners
        ]
        return asdict(preview(plan, sample))

    def _is_due(self, facts: Facts, assignment: Assignment | None) -> bool:
        key = facts.key
        if assignment is None:
            return True
        match = self._rule_set.judge(facts).for_kind(assignment.kind)
        if is_outdated(assignment, match):
            return True
        if key not in self.due and awaits_a_tier(assignment):
            return True
        due = self.due.get(key) or next_due(key, assignment, 0, self._base_created)
        if assignment.sampling is Sampling.CONSERVATIVE or self._now < due:
            return False
        self._refreshes_left -= assignment.tier is not None
        return assignment.tier is None or self._refreshes_left >= 0

    def _relearn(
        self, plan: Plan, length: int, wanted: Callable[[Facts], bool], with_sample: bool = False
    ) -> Draft:
        """`with_sample` reads the preview's series too, which saves listing the fleet again."""
        base, sources = plan, self._sources
        sampled = _sample_of(base.series) if with_sample else set()
        chosen: set[SeriesKey] = set()
        facts: dict[SeriesKey, Facts] = {}
        due: dict[SeriesKey, int] = {}
        kept: dict[SeriesKey, str] = {}

        def takes(each: Facts) -> bool:
            if wanted(each):
                chosen.add(each.key)
            return each.key in chosen or each.key in sampled

        with self.reader.stream(length, takes) as shards:
            for history in batches(shards, chosen):
                with self._service.context.database.writing() as connection:
                    self._service.jobs.require_running(connection, self._job)
                outcome = reclassify(plan, history, self._settings, self._rule_set)
                # A tier that one batch empties may be wanted by the next.
                plan = replace(outcome.plan, tiers={**plan.tiers, **outcome.plan.tiers})
                kept |= outcome.kept
                for series in history:
                    key, first = series.key, int(series.times[0])
                    facts[key] = series.facts
                    due[key] = next_due(key, plan.series[key], first, self._now)
            if with_sample:
                self._sample = shards.load(_sample_of(plan.series))
        for key in self.reader.lacking():
            due.pop(key, None)
        findings = sources.by_source.get(HISTORY)
        return Draft(carry_over(base, plan, ()), findings, facts, due, kept)

    def _gone(self, base: Plan) -> set[SeriesKey]:
        with self._service.context.database.writing() as connection:
            return note_missing(connection, base.series.keys() - self.reader.listed, self._now)

    def _require_mostly_read(self) -> None:
        """Tiers and tolerances that were learned from a small part would not suit the whole."""
        planned = self.reader.listed & (self.base.series.keys() if self.base else set())
        if 2 * len(unread := planned & self.reader.unread()) > len(planned):
            raise TieredError(
                f"history has no recent samples of {len(unread)} of the {len(planned)} planned "
                f"series that it lists, such as {min(unread)}",
                "Check the store of history, and try again",
            )


def _sample_of(keys: Collection[SeriesKey]) -> set[SeriesKey]:
    """The series of the first owners by hash, which are much the same from day to day."""
    sizes = Counter(owner_of(key.resource_id) for key in keys)
    owners, room = set(), _SERIES_PREVIEWED
    for owner in sorted(sizes, key=hash_of):
        if room <= 0:
            break
        owners.add(owner)
        room -= sizes[owner]
    return {key for key in keys if owner_of(key.resource_id) in owners}


def next_due(key: SeriesKey, assignment: Assignment, first_sample: int, now: int) -> int:
    """When to learn again a series that has just been learned."""
    if assignment.tier:
        # By owner, so that a fleet that was learned on one day is not refreshed on one day.
        days = int(hash_of(owner_of(key.resource_id)), 16) % _REFRESH_SPREAD_DAYS
        return now + _SOONEST_REFRESH + days * DAY - _SLACK
    has_a_week = first_sample + WEEK - _SLACK
    return has_a_week if has_a_week > now else now + WEEK - _SLACK


def load_due(connection: sa.Connection, plan_id: int) -> dict[SeriesKey, int]:
    """A plan from an earlier release has no such times, and its series are left out."""
    series = PLAN_SERIES.c
    query = sa.select(series.resource_id, series.meter, series.due).filter_by(plan_id=plan_id)
    rows = connection.execute(query.where(series.due.is_not(None)))
    return {SeriesKey(resource_id, meter): due for resource_id, meter, due in rows}


def note_missing(
    connection: sa.Connection, missing: Collection[SeriesKey], now: int
) -> set[SeriesKey]:
    """Record the series that this listing lacks. Return those that every listing has for days."""
    keys = {hash_of(*key): key for key in missing}
    since = {row.series_hash: row.since for row in connection.execute(sa.select(MISSING_SERIES))}
    delete_by_key(connection, MISSING_SERIES, [{"series_hash": h} for h in since.keys() - keys])
    if new := [{"series_hash": each, "since": now} for each in keys.keys() - since.keys()]:
        connection.execute(sa.insert(MISSING_SERIES), new)
    return {key for each, key in keys.items() if now - since.get(each, now) >= _GONE_AFTER - _SLACK}
