"""Plans."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.results import Page
from analytics.store.database import read_state

_PLAN = {"plan": schemas.PLAN}
_WHY = schemas.only(schemas.WHY)
_SERIES = {
    "series": schemas.one_of(("all", "untiered", "none")) | {"default": "all"},
    "tier": schemas.TEXT,
}


@endpoint("GET", "/v1/plans", Permission.READ_PLANS, schemas.PAGING)
def list_plans(call: ApiRequest) -> Page[replies.StoredPlan]:
    """List plans, newest first."""
    return call.service.plans.page(call.paging)


@endpoint("GET", "/v1/plans/{plan}", Permission.READ_PLANS, _PLAN)
def show_plan(call: ApiRequest) -> replies.StoredPlan:
    """Show a plan's state and its expected savings and misses."""
    return call.service.plans.show(call.plan)


@endpoint(
    "GET",
    "/v1/plans/{plan}/document",
    Permission.READ_PLANS,
    _PLAN | _SERIES,
)
def export_plan(call: ApiRequest) -> replies.PlanDocument:
    """Give a plan in the format of a plan file, with all its series or those of one tier."""
    is_by_tier = "tier" in call.given or call.given["series"] == "untiered"
    tier = call.filters("tier") if is_by_tier else {}
    owners = () if call.given["series"] == "none" else None
    return call.service.plans.document(call.plan, owners, **tier)


@endpoint(
    "GET",
    "/v1/plans/{plan}/diff",
    Permission.READ_PLANS,
    {"plan": schemas.ID, "against": schemas.ID},
)
def diff_plan(call: ApiRequest) -> replies.Difference:
    """Show what a plan changes of another, by default the active one."""
    return call.service.plans.diff(call.given["plan"], call.given.get("against"))


@endpoint(
    "POST",
    "/v1/plans/{plan}/apply",
    Permission.APPLY_PLAN,
    {"plan": schemas.ID},
    body=schemas.only(schemas.WHY | schemas.FORCE),
)
def apply_plan(call: ApiRequest) -> replies.AppliedPlan:
    """Make a plan the active one, and end a suspension, of which the reply warns."""
    force = call.body.get("force", False)
    return call.service.plans.apply(call.given["plan"], call.caller.name, call.reason, force)


@endpoint("POST", "/v1/plans/rollback", Permission.ROLL_BACK, body=_WHY)
def roll_back(call: ApiRequest) -> replies.PlanInForce:
    """Go back to the plan that the active one replaced, or to none."""
    call.service.plans.rollback(by=call.caller.name, reason=call.reason)
    return _state(call)


@endpoint("POST", "/v1/plans/suspend", Permission.SUSPEND, body=_WHY)
def suspend(call: ApiRequest) -> replies.PlanInForce:
    """Have every agent poll and store as stock does."""
    call.service.plans.suspend(call.caller.name, call.reason)
    return _state(call)


@endpoint("POST", "/v1/plans/resume", Permission.RESUME, body=_WHY)
def resume(call: ApiRequest) -> replies.PlanInForce:
    """End a suspension."""
    call.service.plans.resume(call.caller.name, call.reason)
    return _state(call)


def _state(call: ApiRequest) -> replies.PlanInForce:
    with call.service.context.database.reading() as connection:
        state = read_state(connection)
    return {"plan": state.active_plan, "suspended": state.suspended}
