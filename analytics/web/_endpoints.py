"""What the console asks of the service: the API's endpoints, and a few more under its rules."""

import sys

from analytics.api import ApiRequest, Rule, endpoint, schemas
from analytics.api.handlers import (
    cancel_job,
    explain_series,
    list_audit,
    list_jobs,
    list_plans,
    list_series,
    list_usage,
    reclassify,
    resolve_names,
    show_checklist,
    show_job,
    show_month,
    show_plan,
    show_status,
    suspend,
)
from analytics.service import Json, Page, Paging, recent_samples, shares_of_stock
from ceilometer_tiered.core import Field, SeriesKey
from ceilometer_tiered.core.plan import decode_plan

__all__ = [
    "cancel_job", "explain_series", "list_audit", "list_jobs", "list_plans",
    "list_series", "list_usage", "reclassify", "resolve_names", "show_checklist",
    "show_job", "show_month", "show_plan", "show_status", "suspend",
]  # fmt: skip

# The most pressing first.
AGENT_STATES = ("silent", "updating", "shadow", "up to date")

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


@endpoint("POST", "", Rule.SYNC_PROFILES)
def check_again(call: ApiRequest) -> None:
    """Have the sources and Gnocchi asked now."""
    call.service.request_sync(call.caller.name)
    call.service.request_verify(call.caller.name)


@endpoint("POST", "", Rule.FORGET_AGENT, {"name": schemas.TEXT}, required=("name",))
def forget_agent(call: ApiRequest) -> None:
    """Forget an agent, unless it has called since the person saw it silent."""
    call.service.agents.forget(call.given["name"], call.caller.name, only_if_silent=True)


@endpoint("GET", "", Rule.READ_AGENTS, {"state": schemas.one_of(AGENT_STATES)} | schemas.PAGING)
def summarise_agents(call: ApiRequest) -> Json:
    """Count agents by state, and list them, the most pressing first."""
    agents = call.service.agents.page(Paging(sys.maxsize >> 1)).items
    groups: dict[str, list[Json]] = {state: [] for state in AGENT_STATES}
    for agent in agents:
        groups[_state_of(agent)].append(agent)
    wanted = [call.given["state"]] if "state" in call.given else AGENT_STATES
    page = call.paging.of([agent for state in wanted for agent in groups[state]])
    shown = [a | {"state": _state_of(a), "savings": shares_of_stock([a])} for a in page.items]
    return {
        "page": Page(shown, page.total),
        "counts": {state: len(group) for state, group in groups.items()},
    }


@endpoint("GET", "", Rule.READ_TIERS, {"plan": schemas.PLAN, "count": schemas.one_of(["now"])})
def summarise_tiers(call: ApiRequest) -> Json:
    """List a plan's tiers, the largest first, with the plan's head for their schedules.

    To count series where the overrides put them `now`, the whole plan must be read once.
    """
    plan = call.service.plans.show(call.plan)
    series = call.service.series
    members = (series.members_now if "count" in call.given else series.members)(plan["id"])
    tiers = [tier | {"series": members[tier["name"]]} for tier in series.tiers(plan["id"])]
    head = call.service.plans.document(plan["id"], ())
    return {name: plan[name] for name in ("id", "status", "series")} | {
        "head": decode_plan(Field(head, strict=False)),
        "tiers": sorted(tiers, key=lambda tier: -tier["series"]),
        "untiered": members[None],
    }


@endpoint("GET", "", Rule.READ_SERIES, _SEARCH | schemas.PAGING)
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
    return {"id": plan["id"], "status": plan["status"], "page": page}


@endpoint("GET", "", Rule.READ_SERIES, _KEY, required=tuple(_KEY))
def list_samples(call: ApiRequest) -> Json:
    """Give a series' recent points, and why each sample was sent."""
    return recent_samples(call.service, SeriesKey(call.given["resource"], call.given["meter"]))


@endpoint("GET", "", Rule.READ_PLANS, {"plan": schemas.ID, "against": schemas.ID} | schemas.PAGING)
def compare_plans(call: ApiRequest) -> Json:
    """Show a page of what a plan changes of another."""
    return call.service.plans.diff_page(call.paging, call.given["plan"], call.given.get("against"))


@endpoint(
    "POST",
    "",
    Rule.ROLL_BACK,
    {"plan": schemas.ID},
    required=("plan",),
    body=_WHY,
)
def roll_back(call: ApiRequest) -> None:
    """Roll back the plan that the person was looking at, and no other."""
    call.service.plans.rollback(call.given["plan"], call.caller.name, call.reason)


@endpoint("POST", "", Rule.APPLY_PLAN, {"plan": schemas.ID} | _SEEN, body=_WHY)
def apply_plan(call: ApiRequest) -> Json:
    """Apply a plan, unless that would end a suspension that the person has not seen."""
    plan, seen = call.given["plan"], call.given["seen"]
    return call.service.plans.apply(plan, call.caller.name, call.reason, seen=seen)


@endpoint("POST", "", Rule.RESUME, _SEEN, body=_WHY)
def resume(call: ApiRequest) -> None:
    """End the suspension that the person was looking at, and no other."""
    call.service.plans.resume(call.caller.name, call.reason, call.given["seen"])


def _state_of(agent: Json) -> str:
    if agent["silent"]:
        return "silent"
    return "shadow" if agent["shadow"] else "up to date" if agent["up_to_date"] else "updating"
