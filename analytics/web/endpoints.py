"""What the console asks of the service beyond the API's endpoints, under the same rules."""

from collections import Counter

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.health.pollers import AGENT_STATES
from analytics.service.overview import checklist, status
from analytics.service.plans.samples import recent_samples
from analytics.service.results import Conflict, Json, Page
from ceilometer_tiered.core import STOCK_KINDS, Field, Kind, SeriesKey
from ceilometer_tiered.core.plan import decode_plan

MOST_WORDS = 8

_KEY = dict.fromkeys(("resource", "meter"), schemas.TEXT)
_WHY = schemas.only(schemas.WHY)
_SEEN = {"seen": schemas.integer(0, 2**53, default=0)}
_SEARCH = {
    "plan": schemas.PLAN,
    "project": schemas.TEXT,
    "tier": schemas.TEXT,
    "words": schemas.TEXTS | {"maxItems": MOST_WORDS},
    "sampling": schemas.one_of(["full"]),
}


@endpoint("GET", "", Permission.READ_STATUS)
def show_overview(call: ApiRequest) -> Json:
    """Give the status, and the steps of the rollout by that same status."""
    found = status(call.service)
    return {"status": found, "checks": checklist(call.service, found)}


@endpoint("POST", "", Permission.SYNC_PROFILES)
def check_again(call: ApiRequest) -> None:
    """Have the sources asked now."""
    call.service.request_sync(call.caller.name)


@endpoint("POST", "", Permission.FORGET_AGENT, {"name": schemas.TEXT}, required=("name",))
def forget_agent(call: ApiRequest) -> None:
    """Forget an agent, unless it has called since the person saw it silent."""
    call.service.agents.forget(call.given["name"], call.caller.name, only_if_silent=True)


@endpoint(
    "GET", "", Permission.READ_AGENTS, {"state": schemas.one_of(AGENT_STATES)} | schemas.PAGING
)
def summarise_agents(call: ApiRequest) -> Json:
    """Count agents by state, and list them, the most pressing first."""
    with call.service.context.database.reading() as connection:
        pollers = call.service.agents.all(connection)
        pipelines = call.service.notification_agents.all(connection)
    counts = Counter(each.state for each in pollers)
    wanted = [each for each in pollers if call.given.get("state") in (None, each.state)]
    wanted.sort(key=lambda each: AGENT_STATES.index(each.state))
    shown = wanted[call.paging.offset :][: call.paging.limit]
    return {
        "page": Page([each.describe() for each in shown], len(wanted)),
        "counts": {state: counts[state] for state in AGENT_STATES if counts[state]},
        "pipelines": [each.describe() for each in pipelines],
    }


@endpoint("GET", "", Permission.READ_TIERS, {"plan": schemas.PLAN})
def summarise_tiers(call: ApiRequest) -> Json:
    """Give a plan's head, and its tiers' names and sizes, the largest first."""
    plan = _plan_with_head(call)
    members = call.service.series.members(plan["id"])
    names = sorted(plan["head"].tiers, key=lambda name: -members[name])
    return plan | {"tiers": [{"name": n, "series": members[n]} for n in names]}


@endpoint(
    "GET", "", Permission.READ_TIERS, {"plan": schemas.PLAN, "count": schemas.one_of(["now"])}
)
def describe_tiers(call: ApiRequest) -> Json:
    """Give the same with each tier in words, for which every agent must be read.

    To count series where the overrides put them `now`, so must the whole plan.
    """
    plan, series = _plan_with_head(call), call.service.series
    members = (series.members_now if "count" in call.given else series.members)(plan["id"])
    tiers = [t | {"series": members[t["name"]]} for t in series.tiers(plan["id"])]
    tiers.sort(key=lambda tier: -tier["series"])
    return plan | {"tiers": tiers, "untiered": members[None]}


def _plan_with_head(call: ApiRequest) -> Json:
    plan = call.service.plans.show(call.plan)
    head = call.service.plans.document(plan["id"], ())
    return {**plan, "head": decode_plan(Field(head, strict=False))}


@endpoint("GET", "", Permission.READ_SERIES, _SEARCH | schemas.PAGING)
def search_series(call: ApiRequest) -> Json:
    """Find series by parts of their names."""
    plan = call.service.plans.show(call.plan)
    page = call.service.series.search(
        call.paging,
        plan["id"],
        call.given.get("words", ()),
        untiered="sampling" in call.given,
        **call.filters("project", "tier"),
    )
    words = call.given.get("words")
    polled = call.service.series.polled_instances(words) if words and not page.total else []
    unplanned = [
        {"resource_id": each.key.resource_id, "meter": "cpu", "name": each.metadata["display_name"]}
        for each in polled[: call.paging.limit]
    ]
    return {"id": plan["id"], "status": plan["status"], "page": page, "unplanned": unplanned}


@endpoint(
    "GET", "", Permission.READ_SERIES, _KEY | {"type": schemas.one_of(Kind)}, required=tuple(_KEY)
)
def list_samples(call: ApiRequest) -> Json:
    """Give a series' recent points, and why each reading was taken."""
    key = SeriesKey(call.given["resource"], call.given["meter"])
    kind = Kind(call.given.get("type") or STOCK_KINDS.get(key.meter, Kind.GAUGE))
    return recent_samples(call.service, key, kind)


@endpoint(
    "GET", "", Permission.READ_PLANS, {"plan": schemas.ID, "against": schemas.ID} | schemas.PAGING
)
def compare_plans(call: ApiRequest) -> Json:
    """Show a page of what a plan changes of another."""
    return call.service.plans.diff_page(call.paging, call.given["plan"], call.given.get("against"))


@endpoint(
    "POST",
    "",
    Permission.ROLL_BACK,
    {"plan": schemas.ID},
    required=("plan",),
    body=_WHY,
)
def roll_back(call: ApiRequest) -> None:
    """Roll back the plan that the person was looking at, and no other."""
    call.service.plans.rollback(call.given["plan"], call.caller.name, call.reason)


@endpoint("POST", "", Permission.APPLY_PLAN, {"plan": schemas.ID} | _SEEN, body=_WHY)
def apply_plan(call: ApiRequest) -> replies.AppliedPlan:
    """Apply a plan, unless that would end a suspension that the person has not seen."""
    plan, seen = call.given["plan"], call.given["seen"]
    return call.service.plans.apply(plan, call.caller.name, call.reason, seen=seen)


@endpoint("GET", "", Permission.APPLY_PLAN, {"plan": schemas.ID})
def refusal_of_plan(call: ApiRequest) -> Json:
    """Say why applying a plan would be refused, by the very check that would refuse it."""
    try:
        with call.service.context.database.reading() as connection:
            call.service.profiles.require_protection(connection, call.given["plan"])
    except Conflict as refusal:
        return {"refusal": refusal}
    return {"refusal": None}


@endpoint("POST", "", Permission.RESUME, _SEEN, body=_WHY)
def resume(call: ApiRequest) -> None:
    """End the suspension that the person was looking at, and no other."""
    call.service.plans.resume(call.caller.name, call.reason, call.given["seen"])
