"""`tierctl explain`."""

import argparse
import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

from analytics.cli.client import ServiceClient
from analytics.cli.options import time_argument
from analytics.cli.remote import (
    add_plan_or_service,
    ask_in_place_of_file,
    is_structured,
    plan_file,
    resolved,
)
from ceilometer_tiered.cli.output import RecordCommand, count_argument
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, TieredError, owner_of
from ceilometer_tiered.core.explain import explain_series
from ceilometer_tiered.core.plan import EffectivePlan, encode_series
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.diagnostics import listing
from ceilometer_tiered.files import load_plan

LOG = logging.getLogger(__name__)

_USUAL_INTERVAL = 300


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
            help="the agent's tick (default: a fifth of the interval)",
        )
        parser.add_argument(
            "--interval",
            type=count_argument,
            metavar="SECONDS",
            help=f"the meter's default interval (default: {_USUAL_INTERVAL})",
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
        of_owner = [each for each in plan.series if owner_of(each.resource_id) == key.resource_id]
        devices = [each for each in of_owner if each.meter == key.meter]
        if key not in plan.series and devices:
            key = SeriesKey(_one_of([each.resource_id for each in devices], key), key.meter)
        if not (assignment := plan.series.get(key)):
            LOG.warning("%s has no series %s%s", path, key, _such_as(of_owner))
        kind = assignment.kind if assignment else STOCK_KINDS.get(key.meter, Kind.GAUGE)
        interval = args.interval or max(plan.tick, _USUAL_INTERVAL)
        tick = min(args.tick or _usual_tick(interval), interval)
        how = explain_series(
            EffectivePlan(plan, unplanned=plan.rule_set), Facts(key), kind, now, tick, interval
        )
        return {
            **key._asdict(),
            "source": str(path.resolve()),
            **_details(encode_series(key, assignment) if assignment else None),
            **{name: getattr(how, name) for name in ("reason", "polled", "stored")},
            "next_poll": format_time(how.next_poll) if assignment or of_owner else None,
            "next_poll_cause": str(how.cause) if assignment or of_owner else None,
            "risk": how.risk if assignment else None,
        }


def _usual_tick(interval: int) -> int:
    return interval // 5 if interval % 5 == 0 else interval


def _from_service(args: argparse.Namespace, key: SeriesKey) -> dict[str, object]:
    if args.at is not None or args.tick or args.interval:
        raise TieredError("--at, --tick and --interval need a plan file", "Name one with --plan")
    answer = ask_in_place_of_file(args, "series/explain", resource=key.resource_id, meter=key.meter)
    client = ServiceClient(args)
    if answer["devices"]:
        _one_of(answer["devices"], key)
    if not answer["reason"]:
        if (named := _by_name(client, key)) != key:
            return _from_service(args, named)
        answer["reason"] = "the plan lacks it, and no agent polls it"
    profiles, overrides = answer["profiles"], answer["overrides"]
    if not is_structured(args):
        profiles = [f"{each['name']}, from {each['source']}" for each in profiles]
        overrides = [": ".join(filter(None, (o["ground"], o["reason"]))) for o in overrides]
    how = ("reason", "polled", "stored", "agent", "next_poll", "next_poll_cause", "risk")
    return {
        **{name: answer[name] for name in ("resource_id", "meter")},
        "source": f"plan {answer['plan']} of {client}",
        **_details(answer["assignment"]),
        **{name: answer[name] for name in (*how, "plan", "suspended")},
        "profiles_now": profiles,
        "overrides": overrides,
    }


def _one_of(devices: Sequence[str], key: SeriesKey) -> str:
    if len(devices) > 1:
        cause = f"{len(devices)} of its devices have {key.meter}: {listing(devices)}"
        raise TieredError(cause, "Give the id of one")
    return devices[0]


def _by_name(client: ServiceClient, key: SeriesKey) -> SeriesKey:
    ids = resolved(client, "resource", [key.resource_id])
    if len(ids) > 1:
        cause = f"{len(ids)} instances are named {key.resource_id!r}: {listing(ids)}"
        raise TieredError(cause, "Give the id of one")
    if ids == [key.resource_id]:
        resolved(client, "meter", [key.meter])
        LOG.warning("the active plan has no series %s", key)
    return SeriesKey(ids[0], key.meter)


def _details(entry: Mapping[str, Any] | None) -> dict[str, object]:
    if entry is None:
        return {"tier": None}
    return {
        "tier": entry["tier"],
        **{name: str(entry[name]) for name in ("type", "sampling")},
        **{name: list(entry.get(name, ())) for name in ("profiles", "flags")},
        "tolerance": entry["tolerance"],
    }


def _such_as(others: Sequence[SeriesKey]) -> str:
    return f"; it has {listing(map(str, others))}" if others else ", nor any of that resource"
