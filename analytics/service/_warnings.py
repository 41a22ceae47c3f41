"""What in the status needs a person. The shipped alert rules have the same limits."""

from collections.abc import Iterator

from analytics.service._links.problems import LinkProblem
from analytics.service._results import Json
from ceilometer_tiered.core.times import DAY, HOUR, parse_time

_OLD_PLAN = 30 * DAY
_LONG_SUSPENSION = DAY
_LONG_WAIT = 2 * HOUR


def warnings_for(status: Json, agents: list[Json], now: int) -> Iterator[str]:
    yield from (str(LinkProblem(**each)) for each in status["problems"])
    yield from _of_service(status, now)
    for agent in agents:
        yield from _of_agent(agent)
    for source in status["sources"]:
        if source["error"]:
            yield f"the source {source['name']} is down: {source['error']}"
        yield from (f"{source['name']}: {warning}" for warning in source["warnings"])


def _of_service(status: Json, now: int) -> Iterator[str]:
    def is_older(time: str | None, limit: int) -> bool:
        return time is not None and now - parse_time(time) > limit

    learning = status["learning"]
    if not status["has_worker"]:
        yield "no worker is running, so agents get no plan and profiles are not synced"
    elif is_older(since := status["backlog"]["since"], _LONG_WAIT):
        yield f"a job has been unfinished since {since}; see 'tierctl job list'"
    delivering = status["has_worker"] and status["plan"] and not status["suspended"]
    if delivering and not status["agents"]:
        yield "no agent has ever called; see the worker's log, and run 'tierctl doctor' on a node"
    if is_older(since := status["suspended_since"], _LONG_SUSPENSION):
        yield f"plans have been suspended since {since}; see 'tierctl audit list'"
    if is_older(created := status["plan_created"], _OLD_PLAN):
        yield f"the active plan is from {created}; apply a newer one, or set [plans] auto_apply"
    if learning["error"]:
        yield f"learning failed: {learning['error']}"
    if learning["refusal"]:
        yield learning["refusal"]
    if unread := learning["unread_series"]:
        yield f"learning could not read {unread} series; 'tierctl job list --kind learn' finds it"
    if (found := status["verification"]) and found["faulty_meters"]:
        counts, meters = found["counts"], ", ".join(found["faulty_meters"])
        yield (
            f"at {found['at']}, Gnocchi lacked {counts['missing']} and was wrong on "
            f"{counts['wrong']} of {counts['readings']} readings, of {meters}; run 'tierctl doctor'"
        )


def _of_agent(agent: Json) -> Iterator[str]:
    name = f"the agent {agent['name']}"
    if agent["silent"]:
        yield f"{name} is silent since {agent['last_contact']}"
        return
    if agent["stuck"]:
        yield f"{name} calls, but does not take what it is sent; see its log, and its service_keys"
    if agent["problem"]:
        yield f"from {name}, {agent['problem']}"
    if agent["watch"] and agent["watch"]["state"] == "failed":
        reason = agent["watch"]["reason"] or "see its log"
        yield f"the look of {name} fails, so it polls by the schedule alone: {reason}"
