"""The problems of the service itself, of its sources of profiles and of its plans."""

from collections.abc import Iterator, Mapping
from functools import partial

from analytics.service import replies
from analytics.service.health.problems import Link, LinkProblem
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR, parse_time

_OLD_PLAN = 30 * DAY
_LONG_SUSPENSION = DAY
_LONG_WAIT = 2 * HOUR


def service_problems(status: replies.ServiceSummary, now: int) -> Iterator[LinkProblem]:
    if not status["has_worker"]:
        what = "no worker is running, so agents are not heard and get no plan"
        yield LinkProblem(Link.SERVICE, "worker", what, "Start ceilometer-tiered-worker")
    elif _is_older(since := status["backlog"]["since"], _LONG_WAIT, now):
        what = f"a job has been unfinished since {since}"
        yield LinkProblem(Link.SERVICE, "backlog", what, "See 'tierctl job list'")


def plan_problems(
    status: replies.ServiceSummary, now: int, learning_interval: int
) -> Iterator[LinkProblem]:
    learning, problem = status["learning"], partial(LinkProblem, Link.PLAN)
    jobs = "See 'tierctl job list --kind learn'"
    if _is_older(since := status["suspended_since"], _LONG_SUSPENSION, now):
        what = f"plans have been suspended since {since}"
        yield problem("suspended", what, "'tierctl audit list' says by whom")
    if _is_older(created := status["plan_created"], _OLD_PLAN, now):
        remedy = "Apply a newer one, or set [plans] auto_apply"
        yield problem("old", f"the active plan is from {created}", remedy)
    if learning["error"]:
        yield problem("learning", f"learning failed: {learning['error']}", jobs)
    elif learning_interval and _is_older(learning["succeeded"], 2 * learning_interval + HOUR, now):
        yield problem("late", f"learning has not run since {learning['succeeded']}", jobs)
    if learning["refusal"]:
        yield problem("held back", learning["refusal"], jobs)
    if unread := learning["unread_series"]:
        yield problem("unread", f"learning could not read {unread} series", jobs)


def profile_problems(
    status: replies.ServiceSummary, lacking: Mapping[str, TieredError]
) -> Iterator[LinkProblem]:
    problem = partial(LinkProblem, Link.PROFILES)
    if status["gives_up_detail"]:
        for role, lack in lacking.items():
            yield problem(role, f"no detail is given up while {lack.cause}", lack.remedy)
    for source in status["sources"]:
        name = source["name"]
        # A cloud need not say whether it has Aodh until an alarm could lose by it.
        is_needed = source["role"] != "alarms" or source["synced"] or status["gives_up_detail"]
        if source["error"] and is_needed:
            what = f"the source {name} is down: {source['error']}"
            yield problem("source", what, "Its last answer stands meanwhile")
        for warning in source["warnings"]:
            yield problem("answer", f"{name}: {warning}", "Mend that at the source")


def _is_older(time: str | None, limit: int, now: int) -> bool:
    return time is not None and now - parse_time(time) > limit
