"""`tierctl tier list` and `tierctl tier show`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from analytics.cli._client import Json, ServiceClient
from analytics.cli._output import RecordCommand, TableCommand
from analytics.cli._remote import active_plan, add_plan_or_service, plan_file
from ceilometer_tiered.core import TieredError, suggest
from ceilometer_tiered.core.explain import describe_tier
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.schedule import format_clock, format_days
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.files import load_plan

TIER_COLUMNS = ("tier", "series", "polled", "when")
_MEMBERS_SHOWN = 20


def tier_rows(plan: Plan, words: Mapping[str, Json] | None = None) -> Iterator[tuple[object, ...]]:
    """A row for each tier, then one for each kind of reason for having none."""
    members = Counter(assignment.tier for assignment in plan.series.values())
    head = replace(plan, series={})
    for name in plan.tiers:
        said = words[name] if words else describe_tier(head, name)
        yield name, members[name], said["polled"], said["when"]
    untiered = (each for each in plan.series.values() if each.tier is None)
    for sampling, count in sorted(Counter(each.sampling for each in untiered).items()):
        if sampling is Sampling.TIERED:
            said = describe_tier(head, None)
            yield "(general)", count, said["polled"], said["when"]
        else:
            yield "(conservative)", count, "Never less than every default interval.", "Always."


def _plan_and_words(args: argparse.Namespace) -> tuple[Plan, dict[str, Json] | None]:
    """The service knows its agents' tick and default interval, and so can name them."""
    if path := plan_file(args):
        return load_plan(path), None
    plan, tiers = active_plan(args), ServiceClient(args).items("tiers")
    return plan, {each["name"]: each["in_words"] for each in tiers}


def _abridge(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"and {len(lines) - most} more; -f yaml lists them all"]


class ListTiers(TableCommand):
    """List a plan's tiers, and how often and when each is polled."""

    columns = TIER_COLUMNS

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_plan_or_service(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        return tier_rows(*_plan_and_words(args))


class ShowTier(RecordCommand):
    """Say how often a tier is polled, when, and how it is stored, and list its members."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument("tier", help="its name, as 'tier list' gives it")
        add_plan_or_service(parser)
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        plan, words = _plan_and_words(args)
        if args.tier not in plan.tiers:
            cause = f"the plan has no tier named {args.tier!r}"
            raise TieredError(cause, suggest(args.tier, plan.tiers))
        tier, in_full = plan.tiers[args.tier], args.formatter != "table"
        members = [str(key) for key, each in plan.series.items() if each.tier == args.tier]
        windows = [
            f"{format_days(each.days)} {format_clock(each.start)}-{format_clock(each.end)} "
            f"every {format_duration(each.interval)}"
            for each in tier.windows
        ]
        return {
            "tier": args.tier,
            "series": len(members),
            **(words[args.tier] if words else describe_tier(plan, args.tier)),
            "time_zone": plan.zone.key,
            **({"floor": tier.floor, "windows": windows} if in_full else {}),
            "members": members if in_full else _abridge(members, _MEMBERS_SHOWN),
        }
