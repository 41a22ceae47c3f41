"""The jobs that make plans: the periodic one, and reclassification on request."""

import math
from dataclasses import replace
from functools import partial

from analytics.learning.revisions import Selection, carry_over, moved_series, resources_past_limit
from analytics.profile_sources.answer import encode_answer
from analytics.service.jobs.queue import Job, PartlyDone
from analytics.service.learning.drafts import Draft, Drafter
from analytics.service.plans.names import KINDS, Resolution, resolve
from analytics.service.plans.plans import (
    PlansSuspended,
    describe_diff,
    explain_changes,
    is_rolled_back,
)
from analytics.service.results import Conflict, Json
from analytics.service.service import Service
from analytics.store.plans import save_plan
from ceilometer_tiered.core import SeriesKey, TieredError, owner_of
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import matches_any

_SERIES_SHOWN = 1000


class LearningJob:
    def __init__(self, service: Service, job: Job) -> None:
        self._service, self._job = service, job
        self._limits = service.context.conf.plans
        for source in service.profiles.sources():
            if source["synced"] is None and source["name"] in service.context.sources:
                service.profiles.sync(source["name"])
        self._drafter = Drafter(service, job)
        with service.context.database.reading() as connection:
            self._gives_up_detail = service.agents.gives_up_detail(connection)
        self._gives_up_detail |= service.context.conf.learning.find_correlations

    def on_request(self) -> Json:
        """`tierctl reclassify`. With no plan to start from, it learns one."""
        asked, base = self._job.arguments, self._drafter.base
        selection = Selection(**{part: tuple(globs) for part, globs in asked["selection"].items()})
        if base is not None and not asked["fresh"]:
            draft = self._draft_selected(base, selection)
        elif selection != Selection():
            raise Conflict(
                "there is no plan to reclassify part of", "Leave out the selectors, to learn it all"
            )
        else:
            draft = self._drafter.afresh()
        if not draft.facts and (lacking := self._drafter.reader.lacking()):
            cause = f"history has no samples of the {len(lacking)} series, such as {min(lacking)}"
            raise TieredError(cause, "Check the store of history")
        unmatched = self._unmatched(selection)
        if not draft.facts:
            such_as = (
                f": no {unmatched[0]['kind']} is {unmatched[0]['text']!r}" if unmatched else ""
            )
            cause = f"no series in the history fits the selectors{such_as}"
            raise TieredError(cause, "Check their spelling")
        result: Json = self._describe(draft) | {"unmatched": unmatched}
        if not asked["dry_run"]:
            result["plan"] = self._save(draft, result["preview"], self._drafter.base_id)
        if asked["apply"]:
            try:
                self._apply(result["plan"])
            except Conflict as refusal:
                cause = f"plan {result['plan']} was made, but {refusal.cause}"
                raise PartlyDone(cause, refusal.remedy, result) from None
        return result | {"applied": asked["apply"]}

    def periodic(self) -> Json:
        """Learn whatever is due, and apply as much of it as the admin's limits allow."""
        base, base_id = self._drafter.base, self._drafter.base_id
        draft = self._drafter.all_that_is_due(base) if base else self._drafter.afresh()
        if base and not self._changes_anything(base, draft):
            note = {"note": "nothing was ready to change"}
            return {"plan": None, "applied": False} | note | self._unread()
        result = self._describe(draft)
        if why := self._why_not_by_itself():
            plan_id = self._save(draft, result["preview"], base_id)
            return result | {"plan": plan_id, "note": f"not applied: {why}"}
        if not self._gives_up_detail:
            return self._save_and_apply(draft, result)
        cause, held = self._judge(base, draft, result["preview"])
        if not cause:
            return self._save_and_apply(draft, result)
        safe = base and _without(base, draft, held)
        if not (base and safe and self._changes_anything(base, safe)):
            plan_id = self._save(draft, result["preview"], base_id)
            return result | {"plan": plan_id} | _refusal(plan_id, cause)
        outcome = self._save_and_apply(safe, self._describe(safe))
        if not outcome["applied"]:
            return outcome
        whole = self._save(draft, result["preview"], outcome["plan"])
        return outcome | _refusal(whole, f"{cause}; plan {outcome['plan']} has the safe part")

    def _draft_selected(self, base: Plan, selection: Selection) -> Draft:
        planned = self._with_ids(selection, self._resolved(selection, only_planned=True))
        draft = self._drafter.selected(base, planned)
        # History has been listed by now, and may know names that no plan has.
        listed = self._with_ids(selection, self._resolved(selection))
        return draft if listed == planned else self._drafter.selected(base, listed)

    def _resolved(self, selection: Selection, only_planned: bool = False) -> list[Resolution]:
        known = [*self._drafter.facts.values(), *self._drafter.reader.listed_facts]
        asked = {kind: getattr(selection, f"{kind}s") for kind in KINDS}
        if only_planned:
            names = self._service.series.project_names() if selection.projects else {}
            return [each for kind in KINDS for each in resolve(kind, asked[kind], known, names)]
        return [
            each for kind in KINDS for each in self._service.names.among(kind, asked[kind], known)
        ]

    @staticmethod
    def _with_ids(selection: Selection, found: list[Resolution]) -> Selection:
        """The selection, with the names of instances and projects turned into ids."""
        globs = {
            f"{kind}s": tuple(glob for each in found if each.kind == kind for glob in each.globs)
            for kind in KINDS
        }
        return replace(selection, **globs)

    def _unmatched(self, selection: Selection) -> list[Json]:
        """The selectors that fit no series, in the plan or in history."""
        missed = [(each.kind, each.text) for each in self._resolved(selection) if not each.ids]
        tiers = self._drafter.base.tiers if self._drafter.base else {}
        missed += [
            ("tier", t) for t in selection.tiers if not any(matches_any(n, (t,)) for n in tiers)
        ]
        return [{"kind": kind, "text": text} for kind, text in missed]

    def _changes_anything(self, base: Plan, draft: Draft) -> bool:
        # A series that had too few readings to be judged has a new time, at which it is next tried.
        is_put_off = not (self._why_not_by_itself() or draft.kept.keys().isdisjoint(draft.due))
        return is_put_off or draft.plan.series != base.series

    def _why_not_by_itself(self) -> str | None:
        """A plan that can only add polls needs nobody's leave, unless the admin has said so."""
        if self._limits.auto_apply is not None:
            return None if self._limits.auto_apply else "[plans] auto_apply is off"
        if self._gives_up_detail:
            return "detail is given up by it, and [plans] auto_apply is not set"
        with self._service.context.database.reading() as connection:
            return "the last plan was rolled back" if is_rolled_back(connection) else None

    def _judge(self, base: Plan | None, draft: Draft, preview: Json) -> tuple[str, set[str]]:
        """Why a draft is not within the limits, if it is not, and the resources to hold back."""
        limits, missed = self._limits, _wrong(preview)
        moved = moved_series(base, draft.plan) if base else list(draft.plan.series)
        everything = {key.resource_id for key in moved}
        if not moved:
            return "", everything
        if missed is None:
            return "there was too little history to preview it", everything
        # A plan that a person accepted must still be kept up.
        earlier = (self._drafter.accepted_preview, self._drafter.base_preview)
        allowed = max(limits.auto_apply_most_missed, *(_wrong(each) or 0 for each in earlier))
        # New series and a busier week miss more too, and holding the moves back is no cure.
        if missed > allowed and (base is None or self._moves_miss_more(base, draft, everything)):
            return (
                f"{missed:.4g} of samples would be wrong, past auto_apply_most_missed",
                everything,
            )
        size = len((base or draft.plan).series)
        most = math.ceil(limits.auto_apply_most_changed * size)
        if held := resources_past_limit(moved, most, ()):
            return f"it changes {len(moved)} of {size} series, past auto_apply_most_changed", held
        return "", held

    def _moves_miss_more(self, base: Plan, draft: Draft, resources: set[str]) -> bool:
        plans, owners = (
            (draft.plan, _without(base, draft, resources).plan),
            set(map(owner_of, resources)),
        )
        moved, unmoved = (_wrong(self._drafter.preview(plan, owners)) or 0 for plan in plans)
        return moved > unmoved

    def _save_and_apply(self, draft: Draft, result: Json) -> Json:
        plan_id = self._save(draft, result["preview"], self._drafter.base_id)
        try:
            self._apply(plan_id)
        except PlansSuspended as refusal:
            return result | {"plan": plan_id, "note": f"not applied: {refusal}"}
        except Conflict as refusal:
            return result | {"plan": plan_id, "refused": plan_id, "note": f"not applied: {refusal}"}
        return result | {"plan": plan_id, "applied": True}

    def _describe(self, draft: Draft) -> Json:
        diff = describe_diff(self._drafter.base, draft.plan)
        shown = diff["series"][:_SERIES_SHOWN]
        explain_changes(shown, draft.plan, {**self._drafter.facts, **draft.facts})
        kept = [{**key._asdict(), "reason": why} for key, why in draft.kept.items()]
        return {
            "plan": None,
            "applied": False,
            "selected": len(draft.facts),
            "preview": self._drafter.preview(draft.plan),
            "diff": diff | {"series": shown},
            "kept": kept[:_SERIES_SHOWN],
            **self._unread(),
        }

    def _unread(self) -> Json:
        unread = sorted(self._drafter.reader.unread())
        shown = [key._asdict() for key in unread[:_SERIES_SHOWN]]
        new = sum(key not in self._drafter.facts for key in unread)
        return {"unread_series": len(unread), "unread_new_series": new, "unread": shown}

    def _save(self, draft: Draft, preview: Json, based_on: int | None) -> int:
        context, job = self._service.context, self._job
        changes = self._changes(draft)
        with context.database.writing() as connection:
            self._service.jobs.require_running(connection, job)
            plan_id = save_plan(
                connection,
                draft.plan,
                {**self._drafter.facts, **draft.facts},
                relearned=draft.facts.keys() - draft.kept.keys(),
                due={**self._drafter.due, **draft.due},
                changes=changes,
                created=context.now(),
                origin=f"job {job.id}, for {job.created_by}",
                based_on=based_on,
                preview=preview,
                findings=draft.findings and encode_answer(draft.findings),
            )
        # Done here, it need not be done while a person waits for the plan to be applied.
        self._service.profiles.prepare_overrides(plan_id)
        return plan_id

    def _changes(self, draft: Draft) -> tuple[int, set[SeriesKey]] | None:
        base, base_id, series = self._drafter.base, self._drafter.base_id, draft.plan.series
        if base is None or base_id is None:
            return None
        differ = {key for key, new in series.items() if new != base.series.get(key)}
        return base_id, differ.union(base.series.keys() - series.keys(), draft.facts, draft.due)

    def _apply(self, plan_id: int) -> None:
        job = self._job
        require_running = partial(self._service.jobs.require_running, job=job)
        self._service.plans.apply_for_job(plan_id, job.created_by, f"job {job.id}", require_running)


def _wrong(preview: Json) -> float | None:
    """The share of samples at which a reader would be wrong, by whichever way is the worse."""
    shares = (preview.get(name) for name in ("skip_wrong", "stored_wrong"))
    return max((each for each in shares if each is not None), default=None)


def _without(base: Plan, draft: Draft, resources: set[str]) -> Draft:
    """The draft as if these resources' planned series had not been read, so they stay due."""
    held = {key for key in draft.facts if key.resource_id in resources and key in base.series}
    return replace(
        draft,
        plan=carry_over(base, draft.plan, held),
        facts={key: each for key, each in draft.facts.items() if key not in held},
        due={key: each for key, each in draft.due.items() if key not in held},
    )


def _refusal(plan_id: int, cause: str) -> Json:
    remedy = f"See 'tierctl plan diff {plan_id}', and apply it by hand"
    return {"refused": plan_id, "note": f"not applied: {cause}. {remedy}."}
