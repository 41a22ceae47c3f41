"""Plans: listing, comparing, applying and going back."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from analytics.learning.revisions import PlanDiff, SeriesChange, diff_plans
from analytics.service import replies
from analytics.service.audit import SERVICE, AuditAction, AuditTrail
from analytics.service.context import Context
from analytics.service.plans.search import NAME, compare_plans
from analytics.service.protection.profiles import Profiles
from analytics.service.results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.store.database import read_state, tell_agents
from analytics.store.plans import delete_plan, load_facts, load_plan, plan_document
from analytics.store.tables import AUDIT, PLANS
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import format_time

_BULKY = ("head", "findings", "outdated")
_SUMMARY = [column for column in PLANS.c if column.name not in _BULKY]
_DIFFS_KEPT = 2


class NoActivePlan(NotFound):
    """No plan is active, as on a service's first day."""


class PlansSuspended(Conflict):
    """This would end a suspension that nobody has decided to end."""


def find_plan(connection: sa.Connection, plan_id: int | None) -> sa.Row[Any]:
    """A plan's row. Without an id, the active plan's."""
    wanted = read_state(connection).active_plan if plan_id is None else plan_id
    if wanted is None:
        raise NoActivePlan("no plan is active", "Name one from 'tierctl plan list', or apply one")
    row = connection.execute(sa.select(*_SUMMARY).filter_by(id=wanted)).first()
    if row is None:
        raise NotFound(f"there is no plan {wanted}", "See 'tierctl plan list'")
    return row


def last_accepted(connection: sa.Connection) -> sa.Row[Any] | None:
    """The plan that a person last applied."""
    by_hand = sa.select(*_SUMMARY).where(PLANS.c.applied_by != SERVICE)
    newest = by_hand.order_by(PLANS.c.applied.desc(), PLANS.c.id.desc())
    return connection.execute(newest.limit(1)).first()


def is_rolled_back(connection: sa.Connection) -> bool:
    """Whether a person has taken back the plan that was last applied."""
    changes = sa.select(AUDIT.c.action).order_by(AUDIT.c.id.desc()).limit(1)
    actions = AUDIT.c.action.in_([AuditAction.APPLY, AuditAction.ROLL_BACK])
    return bool(connection.scalar(changes.where(actions)) == AuditAction.ROLL_BACK)


class Plans:
    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._database = context.database
        self._profiles = profiles
        self._audit = AuditTrail(context)
        # A stored plan never changes, and its id is never used again.
        self._compare = lru_cache(_DIFFS_KEPT)(self._compare_afresh)

    def page(self, paging: Paging) -> Page[replies.StoredPlan]:
        with self._database.reading() as connection:
            state = read_state(connection)
            newest_first = sa.select(*_SUMMARY).order_by(PLANS.c.id.desc())
            return paging.query(connection, newest_first, lambda row: _describe(row, state))

    def show(self, plan_id: int | None) -> replies.StoredPlan:
        with self._database.reading() as connection:
            return _describe(find_plan(connection, plan_id), read_state(connection))

    def document(
        self, plan_id: int | None, owners: tuple[str, ...] | None = None, **columns: str | None
    ) -> Json:
        with self._database.reading() as connection:
            return plan_document(connection, find_plan(connection, plan_id).id, owners, **columns)

    def diff(self, plan_id: int, against: int | None = None) -> replies.Difference:
        """What changes from another plan, by default the active one, to this one."""
        against, diff = self._find_diff(plan_id, against)
        return {"from": against, "to": plan_id, **_describe_diff(diff, diff.series)}

    def diff_page(self, paging: Paging, plan_id: int, against: int | None = None) -> Json:
        """A diff with some of its series, and how many in all go from each tier to each other."""
        against, diff = self._find_diff(plan_id, against)
        shown = diff.series[paging.offset : paging.offset + paging.limit]
        moves = Counter(
            (each.old.tier, each.new.tier)
            for each in diff.series
            if each.old and each.new and each.old.tier != each.new.tier
        )
        described = _describe_diff(diff, shown)
        with self._database.reading() as connection:
            owners = {owner_of(each.key.resource_id) for each in shown}
            facts = load_facts(connection, against, owners) if against else {}
            facts |= load_facts(connection, plan_id, owners)
            explain_changes(described["series"], load_plan(connection, plan_id, owners), facts)
        return {
            "from": against,
            "to": plan_id,
            **described,
            "series_added": sum(each.added for each in diff.series),
            "series_removed": sum(each.removed for each in diff.series),
            "moves": [{"old": a, "new": b, "series": n} for (a, b), n in moves.most_common()],
        }

    def apply(
        self, plan_id: int, by: str, reason: str = "", force: bool = False, seen: int | None = None
    ) -> replies.AppliedPlan:
        """Make a plan the active one. That ends a suspension, and the answer says so.

        `seen` is when the suspension that the caller knows of began, or 0 if it knows of none.
        """
        self._prepare(plan_id, force)
        with self._database.changing() as (connection, state):
            _require_seen(state, seen)
            self._apply(connection, state, plan_id, by, reason)
        return {**self.show(plan_id), "ended_suspension": state.suspended}

    def apply_for_job(
        self, plan_id: int, by: str, reason: str, require_running: Callable[[sa.Connection], None]
    ) -> None:
        """Apply a plan that a job made, unless that would undo what a person did meanwhile."""
        self._prepare(plan_id)
        with self._database.changing() as (connection, state):
            require_running(connection)
            if state.suspended:
                raise PlansSuspended("plans are suspended", "Resume them, and then apply it")
            if find_plan(connection, plan_id).based_on != state.active_plan:
                raise Conflict("a plan was applied or rolled back meanwhile", "Apply it by hand")
            self._apply(connection, state, plan_id, by, reason)

    def rollback(
        self, only_from: int | None = None, by: str = SERVICE, reason: str = ""
    ) -> replies.StoredPlan | None:
        """Go back to the plan that the active one replaced, or to none. Overrides stay.

        With `only_from`, asking twice does not go back twice.
        """
        with self._database.reading() as connection:
            active = read_state(connection).active_plan
            earlier = active and find_plan(connection, active).replaced
        self._profiles.prepare_overrides(earlier)
        with self._database.changing() as (connection, state):
            if state.active_plan is None:
                raise Conflict("there is no plan to roll back", "Agents already poll as stock does")
            if only_from not in (None, state.active_plan):
                raise Conflict(
                    f"the active plan is {state.active_plan} by now, and not {only_from}",
                    "Look at the plans again, and decide whether to roll this one back too",
                )
            earlier = find_plan(connection, state.active_plan).replaced
            self._activate(connection, earlier)
            subject = f"{_name(state.active_plan)}, to {_name(earlier)}"
            self._audit.record(connection, by, AuditAction.ROLL_BACK, subject, reason)
        return self.show(earlier) if earlier else None

    def suspend(self, by: str = SERVICE, reason: str = "") -> None:
        """Have every agent poll and store just as stock does, until a person says otherwise."""
        with self._database.changing() as (connection, state):
            since = state.suspended_at or self._context.now()
            tell_agents(connection, suspended=True, suspended_at=since)
            subject = _name(state.active_plan)
            self._audit.record(connection, by, AuditAction.SUSPEND, subject, reason)

    def resume(self, by: str = SERVICE, reason: str = "", seen: int | None = None) -> None:
        with self._database.changing() as (connection, state):
            _require_seen(state, seen)
            self._activate(connection, state.active_plan)
            if state.suspended:
                self._end_suspension(connection, state.active_plan, by, reason)

    def prune(self) -> None:
        """Keep the newest plans, as many to roll back through, and the last one accepted."""
        keep = self._context.conf.plans.keep
        with self._database.changing() as (connection, state):
            rows = connection.execute(sa.select(PLANS.c.id, PLANS.c.replaced).order_by("id"))
            replaced = {row.id: row.replaced for row in rows}
            chain = [state.active_plan]
            while len(chain) < keep and replaced.get(chain[-1]):
                chain.append(replaced[chain[-1]])
            accepted = last_accepted(connection)
            for plan_id in set(list(replaced)[:-keep]) - {*chain, accepted and accepted.id}:
                delete_plan(connection, plan_id)
                connection.execute(
                    sa.update(PLANS).filter_by(replaced=plan_id).values(replaced=None)
                )

    def _find_diff(self, plan_id: int, against: int | None) -> tuple[int | None, PlanDiff]:
        with self._database.reading() as connection:
            against = against or read_state(connection).active_plan
            for each in filter(None, (plan_id, against)):
                find_plan(connection, each)
        return against, self._compare(against, plan_id)

    def _compare_afresh(self, old_id: int | None, new_id: int) -> PlanDiff:
        with self._database.reading() as connection:
            return compare_plans(connection, old_id, new_id)

    def _prepare(self, plan_id: int, force: bool = False) -> None:
        with self._database.reading() as connection:
            find_plan(connection, plan_id)
            if not force:
                self._profiles.require_protection(connection, plan_id)
        self._profiles.prepare_overrides(plan_id)

    def _apply(
        self, connection: sa.Connection, state: sa.Row[Any], plan_id: int, by: str, reason: str
    ) -> None:
        row = find_plan(connection, plan_id)
        if plan_id != state.active_plan:
            # It leaves its old place in the chain, so that rolling back never goes in a circle.
            successors = sa.update(PLANS).filter_by(replaced=plan_id)
            connection.execute(successors.values(replaced=row.replaced))
            marks = {"applied": self._context.now(), "applied_by": by}
            updating = sa.update(PLANS).filter_by(id=plan_id)
            connection.execute(updating.values(replaced=state.active_plan, **marks))
        self._activate(connection, plan_id)
        self._audit.record(connection, by, AuditAction.APPLY, _name(plan_id), reason)
        if state.suspended:
            self._end_suspension(connection, plan_id, by, f"{_name(plan_id)} was applied")

    def _activate(self, connection: sa.Connection, plan_id: int | None) -> None:
        # In one transaction, so that no agent gets the plan without the overrides that it needs.
        self._profiles.derive_overrides(connection, plan_id)
        tell_agents(connection, active_plan=plan_id)

    def _end_suspension(
        self, connection: sa.Connection, plan_id: int | None, by: str, reason: str
    ) -> None:
        tell_agents(connection, suspended=False, suspended_at=None)
        self._audit.record(connection, by, AuditAction.RESUME, _name(plan_id), reason)


def _require_seen(state: sa.Row[Any], seen: int | None) -> None:
    if state.suspended and seen not in (None, state.suspended_at or 0):
        raise PlansSuspended(
            "plans were suspended after you opened this page, so nothing was changed",
            "Confirm again if you mean to end that suspension",
        )


def _name(plan_id: int | None) -> str:
    return f"plan {plan_id}" if plan_id else "no plan"


def describe_diff(old: Plan | None, new: Plan) -> replies.Changes:
    diff = diff_plans(old or Plan(new.tick, new.zone, {}, {}), new)
    return _describe_diff(diff, diff.series)


def explain_changes(
    changes: list[replies.Move], new: Plan, facts: Mapping[SeriesKey, Facts]
) -> None:
    """Add to each change its series' name and project, and the new plan's reason."""
    for change in changes:
        key = SeriesKey(change["resource_id"], change["meter"])
        known, assignment = facts.get(key) or Facts(key), new.series.get(key)
        change["name"], change["project_id"] = known.metadata.get(NAME), known.project_id
        change["reason"] = assignment.reason if assignment else "history no longer lists it"


def _describe_diff(diff: PlanDiff, shown: Sequence[SeriesChange]) -> replies.Changes:
    series: list[replies.Move] = [
        {
            "resource_id": each.key.resource_id,
            "meter": each.key.meter,
            "old": dict(vars(each.old)) if each.old else None,
            "new": dict(vars(each.new)) if each.new else None,
        }
        for each in shown
    ]
    return {
        "share_changed": diff.share_changed,
        "series_changed": len(diff.series),
        "tiers_added": list(diff.tiers_added),
        "tiers_removed": list(diff.tiers_removed),
        "tiers_rescheduled": list(diff.tiers_rescheduled),
        "series": series,
    }


def _describe(row: sa.Row[Any], state: sa.Row[Any]) -> replies.StoredPlan:
    status: replies.PlanStatus = "candidate" if row.applied is None else "retired"
    if row.id == state.active_plan:
        status = "suspended" if state.suspended else "active"
    return {
        "id": row.id,
        "status": status,
        "created": format_time(row.created),
        "origin": row.origin,
        "based_on": row.based_on,
        "series": row.series,
        "tiers": row.tiers,
        "preview": row.preview,
        "applied": time_or_none(row.applied),
        "applied_by": row.applied_by,
        "replaced": row.replaced,
    }
