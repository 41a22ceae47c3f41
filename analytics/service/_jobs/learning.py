"""The jobs that make plans: the first one, and reclassification."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from analytics.history.series import History, mask_history, span
from analytics.history.sources import HistorySource, open_history, stream_history
from analytics.learning import find_correlations, learn, profiles_for, reclassify, sampled_history
from analytics.presets import load_preset
from analytics.profiling import Answer, encode_answer
from analytics.replay import Preview, preview
from analytics.revisions import Drift, Selection, awaits_a_tier, diff_plans
from analytics.service._jobs.queue import Job
from analytics.service._plans.plans import describe_diff
from analytics.service._protection.drifts import active_drifts
from analytics.service._protection.profiles import HISTORY, SourceAnswers
from analytics.service._protection.rules import is_outdated
from analytics.service._results import Conflict, Json
from analytics.service._service import Service
from analytics.store import load_facts, load_plan, read_state, save_plan
from ceilometer_tiered.core import Facts, SeriesKey, TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import DAY, WEEK

_CHANGES_SHOWN = 1000


@dataclass(frozen=True)
class _Start:
    """The state that a job starts from."""

    plan_id: int | None
    plan: Plan | None
    facts: dict[SeriesKey, Facts]
    drifts: dict[SeriesKey, Drift]
    sources: SourceAnswers


@dataclass(frozen=True)
class _Draft:
    """A plan that is not saved yet, the series read for it, and the history to preview it on."""

    plan: Plan
    facts: dict[SeriesKey, Facts]
    history: History
    findings: Answer | None
    kept: Mapping[SeriesKey, str]


class Learning:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._context = service.context
        self._conf = service.context.conf

    def on_request(self, job: Job) -> Json:
        """`tierctl reclassify`. With no plan to start from, it learns one."""
        start, asked = self._start(), job.arguments
        selection = Selection(**{part: tuple(globs) for part, globs in asked["selection"].items()})
        base = start.plan
        if base is not None and not asked["fresh"]:
            draft = self._relearn(start, base, lambda facts: selection.picks(facts, base))
        elif selection != Selection():
            raise Conflict(
                "there is no plan to reclassify part of", "Leave out the selectors, to learn it all"
            )
        else:
            draft = self._learn(start)
        if not draft.facts:
            raise TieredError("no series in the history fits the selectors", "Check their spelling")
        result = self._conclude(job, start, draft, save=not asked["dry_run"])
        if asked["apply"] and result["plan"]:
            try:
                self._apply(job, result["plan"])
            except Conflict as refusal:
                cause = f"plan {result['plan']} was made, but {refusal.cause}"
                raise Conflict(cause, refusal.remedy) from None
            result["applied"] = True
        return result

    def periodic(self, job: Job) -> Json:
        """Learn whatever has become ready, and apply it if the admin's limits allow."""
        start = self._start()
        draft = self._learn(start) if start.plan is None else self._keep_up(start, start.plan)
        settled = start.drifts.keys() & draft.facts.keys()
        outdated = start.plan and _has_other_flags(start.plan, draft.plan)
        if start.plan and not (
            diff_plans(start.plan, draft.plan).share_changed or settled or outdated
        ):
            return {"plan": None, "applied": False, "note": "nothing was ready to change"}
        result = self._conclude(job, start, draft, save=True)
        try:
            self._require_within_limits(result)
            self._apply(job, result["plan"])
        except Conflict as refusal:
            return result | {"note": f"not applied: {refusal}"}
        return result | {"applied": True}

    def _apply(self, job: Job, plan_id: int) -> None:
        require_running = partial(self._service.jobs.require_running, job=job)
        self._service.plans.apply_for_job(plan_id, job.created_by, f"job {job.id}", require_running)

    def _start(self) -> _Start:
        for source in self._service.profiles.sources():
            if source["synced"] is None and source["name"] in self._context.sources:
                self._service.profiles.sync(source["name"])
        with self._context.database.reading() as connection:
            plan_id = read_state(connection).active_plan
            return _Start(
                plan_id,
                load_plan(connection, plan_id) if plan_id else None,
                load_facts(connection, plan_id) if plan_id else {},
                active_drifts(connection),
                self._service.profiles.answers(connection, plan_id),
            )

    def _source(self) -> HistorySource:
        options = self._conf.history
        cache = Path(options.cache_folder) if options.cache_folder else None
        return open_history(options.locations, session=self._context.session, cache=cache)

    def _masked(self, history: History) -> History:
        if not history:
            return history
        return mask_history(history, self._service.agents.poll_records(span(history)[0] - DAY))

    def _learn(self, start: _Start) -> _Draft:
        settings = load_preset(self._conf.learning.preset)
        with stream_history(self._source(), None, None, amend=self._masked) as shards:
            if not shards.extents:
                raise TieredError("there is no history yet", "Check [history] locations, or wait")
            found = find_correlations(shards) if self._conf.learning.find_correlations else []
            findings = Answer(tuple(profiles_for(found)), correlations=tuple(found))
            known = replace(start.sources, by_source=start.sources.by_source | {HISTORY: findings})
            plan = learn(shards, settings, known.rule_set, correlations=known.correlations)
            last_week = shards.between(shards.span[1] + 1 - WEEK, None)
            dense = any(each.samples > 1 for each in last_week.extents)
            sample = sampled_history(last_week) if dense else []
        facts = {each.facts.key: each.facts for each in shards.extents}
        return _Draft(plan, facts, sample, findings, {})

    def _relearn(self, start: _Start, base: Plan, wanted: Callable[[Facts], bool]) -> _Draft:
        history, sources = self._masked(self._source().read(None, None, wanted)), start.sources
        findings = sources.by_source.get(HISTORY)
        if not history:
            return _Draft(base, {}, history, findings, {})
        outcome = reclassify(
            base,
            history,
            load_preset(self._conf.learning.preset),
            sources.rule_set,
            {key: drift.since for key, drift in start.drifts.items()},
            sources.correlations,
        )
        facts = {series.key: series.facts for series in history}
        return _Draft(outcome.plan, facts, history, findings, outcome.kept)

    def _keep_up(self, start: _Start, base: Plan) -> _Draft:
        now, wait = self._context.now(), self._conf.learning.relearn_after
        rule_set = start.sources.rule_set
        existing: set[SeriesKey] = set()

        def is_ready(facts: Facts) -> bool:
            existing.add(facts.key)
            assignment = base.series.get(facts.key)
            if facts.key in start.drifts:
                return start.drifts[facts.key].is_ripe(now, wait)
            outdated = assignment is not None and is_outdated(
                assignment.flags,
                assignment.sampling,
                assignment.storage.keep,
                rule_set.judge(facts).for_kind(assignment.kind),
            )
            return outdated or awaits_a_tier(assignment)

        draft = self._relearn(start, base, is_ready)
        if not existing:
            # An empty listing is far likelier a fault than an empty cloud.
            return draft
        series = {key: each for key, each in draft.plan.series.items() if key in existing}
        return replace(draft, plan=replace(draft.plan, series=series))

    def _conclude(self, job: Job, start: _Start, draft: _Draft, save: bool) -> Json:
        expected = asdict(preview(draft.plan, draft.history) if draft.history else Preview())
        facts = draft.facts
        plan_id = None
        if save:
            with self._context.database.writing() as connection:
                self._service.jobs.require_running(connection, job)
                plan_id = save_plan(
                    connection,
                    draft.plan,
                    start.facts | facts,
                    relearned=facts.keys() - draft.kept.keys(),
                    created=self._context.now(),
                    origin=f"job {job.id}, for {job.created_by}",
                    based_on=start.plan_id,
                    preview=expected,
                    findings=draft.findings and encode_answer(draft.findings),
                )
        diff = describe_diff(start.plan, draft.plan)
        kept = [{**key._asdict(), "reason": why} for key, why in draft.kept.items()]
        return {
            "plan": plan_id,
            "applied": False,
            "selected": len(facts),
            "preview": expected,
            "diff": diff | {"series": diff["series"][:_CHANGES_SHOWN]},
            "kept": kept[:_CHANGES_SHOWN],
        }

    def _require_within_limits(self, result: Json) -> None:
        limits = self._conf.plans
        missed, changed = result["preview"]["missed"], result["diff"]["share_changed"]
        if not limits.auto_apply:
            cause = "[plans] auto_apply is off"
        elif missed is None and result["selected"]:
            cause = "there was too little history to preview it"
        elif (missed or 0) > limits.auto_apply_most_missed:
            cause = f"it would miss {missed:.4g} of samples, past auto_apply_most_missed"
        elif changed > limits.auto_apply_most_changed:
            cause = f"it changes {changed:.3g} of series, past auto_apply_most_changed"
        else:
            return
        raise Conflict(cause, f"Look at 'tierctl plan diff {result['plan']}', and apply it by hand")


def _has_other_flags(old: Plan, new: Plan) -> bool:
    """Whether any series' flags differ. Until a plan records them, an override protects it."""
    return any(
        key in old.series and old.series[key].flags != a.flags for key, a in new.series.items()
    )
