"""`tierctl explain`."""

import argparse
import logging
import time
from collections.abc import Mapping
from typing import Any

from analytics.cli._client import ServiceClient
from analytics.cli._commands.service.names import resolved
from analytics.cli._commands.service.tier import describe_windows
from analytics.cli._options.values import count_argument, time_argument
from analytics.cli._output import RecordCommand
from analytics.cli._remote import (
    add_plan_or_service,
    ask_in_place_of_file,
    is_structured,
    plan_file,
)
from ceilometer_tiered.core import STOCK_KINDS, Facts, Field, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.plan import Assignment, EffectivePlan, Plan, StorageMode, decode_plan
from ceilometer_tiered.core.sampling import describe_watch, next_poll
from ceilometer_tiered.core.times import format_duration, format_time
from ceilometer_tiered.diagnostics import listing
from ceilometer_tiered.files import load_plan

LOG = logging.getLogger(__name__)


class Explain(RecordCommand):
    """Say why a series is in its tier, and when it is next polled."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument("resource_id", help="or, with the service, an instance's name")
        parser.add_argument("meter")
        add_plan_or_service(parser)
        parser.add_argument("--at", type=time_argument, metavar="TIME", help="default: now")
        parser.add_argument(
            "--tick",
            type=count_argument,
            metavar="SECONDS",
            help="the agent's tick, if it is not the plan's",
        )
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        key = SeriesKey(args.resource_id, args.meter)
        if (path := plan_file(args)) is None:
            return _from_service(args, key)
        plan = load_plan(path)
        now = time.time() if args.at is None else args.at
        if plan.expires is not None and plan.has_expired(now):
            LOG.warning(
                "the plan expired at %s, so agents ignore it; this is what it would do",
                format_time(plan.expires),
            )
        forecast = next_poll(
            EffectivePlan(plan), Facts(key), now, args.tick or plan.tick, plan.tick
        )
        assignment = plan.series.get(key)
        if assignment:
            details = _details(plan, assignment, in_full=args.formatter != "table")
        else:
            LOG.warning("%s has no series %s", path, key)
            details = {"tier": None, "reason": _not_in_plan(plan, key)}
        kind = assignment.kind if assignment else STOCK_KINDS.get(key.meter, Kind.GAUGE)
        watch = describe_watch(EffectivePlan(plan), Facts(key), kind, plan.tick)
        return {
            **key._asdict(),
            "source": str(path.resolve()),
            "watch": watch if is_structured(args) else _watch_in_words(watch),
            **details,
            "next_poll": format_time(forecast.when),
            "next_poll_cause": str(forecast.cause),
            "risk": forecast.risk,
        }


def _from_service(args: argparse.Namespace, key: SeriesKey) -> dict[str, object]:
    if args.at is not None or args.tick:
        raise TieredError("--at and --tick need a plan file", "Name one with --plan")
    answer = ask_in_place_of_file(args, "series/explain", resource=key.resource_id, meter=key.meter)
    client = ServiceClient(args)
    if not answer["assignment"] and (named := _by_name(client, key)) != key:
        return _from_service(args, named)
    details: dict[str, object] = {"tier": None, "reason": "not in the plan, so at full sampling"}
    if answer["assignment"]:
        head = ask_in_place_of_file(args, f"plans/{answer['plan']}/document", series="none")
        plan = decode_plan(Field(head | {"series": [answer["assignment"]]}, strict=False))
        details = _details(plan, plan.series[key], in_full=args.formatter != "table")
    profiles, overrides = answer["profiles"], answer["overrides"]
    if not is_structured(args):
        profiles = [f"{each['name']}, from {each['source']}" for each in profiles]
        overrides = [": ".join(filter(None, (o["ground"], o["reason"]))) for o in overrides]
    names = ("plan", "suspended", "next_poll", "next_poll_cause", "risk")
    rest = {name: answer[name] for name in names}
    watch = answer.get("watch")
    first: dict[str, object] = {**key._asdict(), "source": f"plan {answer['plan']} of {client}"}
    first["watch"] = watch if is_structured(args) else _watch_in_words(watch)
    return {**first, **details, "profiles_now": profiles, "overrides": overrides, **rest}


def _by_name(client: ServiceClient, key: SeriesKey) -> SeriesKey:
    ids = resolved(client, "resource", [key.resource_id])
    if len(ids) > 1:
        cause = f"{len(ids)} instances are named {key.resource_id!r}: {listing(ids)}"
        raise TieredError(cause, "Give the id of one")
    if ids == [key.resource_id]:
        resolved(client, "meter", [key.meter])
        LOG.warning("the active plan has no series %s", key)
    return SeriesKey(ids[0], key.meter)


def _watch_in_words(watch: Mapping[str, Any] | None) -> str:
    if watch is None:
        return "not watched"
    tolerance = "a tolerance that the agent estimates"
    if watch["tolerance"] is not None:
        number = f"{watch['tolerance']:.4g}"
        tolerance = f"{tolerance}, of {number} at most" if watch["estimated"] else number
    return (
        f"watched, if its agent has a look for it: sent when it moves by more than {tolerance}, "
        f"and at least every {format_duration(watch['keep_alive'])}"
    )


def _details(plan: Plan, assignment: Assignment, in_full: bool) -> dict[str, object]:
    details: dict[str, object] = {
        "tier": assignment.tier,
        "reason": assignment.reason,
        "type": str(assignment.kind),
        "profiles": list(assignment.profiles),
        "flags": list(assignment.flags),
        "sampling": str(assignment.sampling),
        "storage": _describe_storage(assignment),
        "tolerance": assignment.tolerance,
    }
    if assignment.tier:
        schedule = plan.tiers[assignment.tier]
        details |= {
            "floor": schedule.floor,
            "time_zone": plan.zone.key,
            "windows": describe_windows(schedule, in_full),
        }
    return details


def _describe_storage(assignment: Assignment) -> str:
    rule = assignment.storage
    if rule.keep is StorageMode.ALL:
        return "conservative: every polled sample"
    if rule.keep is StorageMode.USAGE:
        return "usage: it is charged, so every sample is sent"
    unit = "" if assignment.kind is Kind.GAUGE else " a second"
    limits = (
        f"by more than {rule.deadband:.4g}{unit}, "
        f"and at least every {format_duration(rule.keep_alive)}"
    )
    if line := rule.relation:
        offset = f"{'-' if line.intercept < 0 else '+'} {abs(line.intercept):.4g}"
        return f"follow: when it departs from {line.slope:.4g} x {line.leader} {offset} {limits}"
    return f"on change: when it moves {limits}"


def _not_in_plan(plan: Plan, key: SeriesKey) -> str:
    others = [
        str(each)
        for each in plan.series
        if key.resource_id in each.resource_id
        and (each.resource_id == key.resource_id or each.meter == key.meter)
    ]
    hint = f"the plan does have {', '.join(others[:8])}" if others else "nor is its resource"
    return f"not in the plan, so it is at full sampling; {hint}"
