"""`tierctl tier list` and `tierctl tier show`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import active_plan, add_plan_or_service, plan_file
from ceilometer_tiered.cli.output import RecordCommand, TableCommand
from ceilometer_tiered.core import TieredError, suggest
from ceilometer_tiered.core.explain import describe_tier
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.schedule import format_clock, format_days
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.files import load_plan

TIER_COLUMNS = ("tier", "series", "polls", "fast_hours_a_week", "floor")
_MEMBERS_SHOWN = 20


def tier_rows(plan: Plan, sizes: Mapping[str, int] | None = None) -> Iterator[tuple[object, ...]]:
    """A row for each tier, then those of the series that have none.

    With the tiers' `sizes`, the plan need have only the latter.
    """
    members = Counter(assignment.tier for assignment in plan.series.values())
    members.update(sizes or {})
    for name, tier in plan.tiers.items():
        hours = round(sum(map(bool, tier.intervals())) / 60, 2)
        yield name, members[name], tier.polls, hours, tier.floor
    untiered = Counter(each.sampling for each in plan.series.values() if each.tier is None)
    for sampling, count in sorted(untiered.items()):
        name = "general" if sampling is Sampling.TIERED else "conservative"
        yield f"({name})", count, None, None, None


def _in_words(args: argparse.Namespace, plan: Plan, is_a_file: bool) -> Json:
    """The service knows its agents' tick and default interval, and so can name them."""
    if is_a_file:
        return describe_tier(plan, args.tier)
    tiers = ServiceClient(args).items("tiers")
    return next(dict(each["in_words"]) for each in tiers if each["name"] == args.tier)


def _abridge(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"and {len(lines) - most} more; -f yaml lists them all"]


class ListTiers(TableCommand):
    """List a plan's tiers, with the share of ticks between stock's polls that each is read at."""

    columns = TIER_COLUMNS

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_plan_or_service(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        if path := plan_file(args):
            return tier_rows(load_plan(path))
        plan, tiers = active_plan(args, series="untiered"), ServiceClient(args).items("tiers")
        return tier_rows(plan, {each["name"]: each["series"] for each in tiers})


class ShowTier(RecordCommand):
    """Say how often a tier is polled, when, and how it is stored, and list its members."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument("tier", help="its name, as 'tier list' gives it")
        add_plan_or_service(parser)
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        path = plan_file(args)
        plan = load_plan(path) if path else active_plan(args, tier=args.tier)
        if args.tier not in plan.tiers:
            cause = f"the plan has no tier named {args.tier!r}"
            raise TieredError(cause, suggest(args.tier, plan.tiers))
        tier, in_full = plan.tiers[args.tier], args.formatter != "table"
        members = [str(key) for key, each in plan.series.items() if each.tier == args.tier]
        row = next(row for row in tier_rows(plan) if row[0] == args.tier)
        summary = zip(TIER_COLUMNS, row, strict=True)
        windows = [
            f"{format_days(each.days)} {format_clock(each.start)}-{format_clock(each.end)} "
            f"every {format_duration(each.interval)}"
            for each in tier.windows
        ]
        return {
            **{name: each for name, each in summary if in_full or name in ("tier", "series")},
            **_in_words(args, plan, bool(path)),
            "time_zone": plan.zone.key,
            **({"windows": windows} if in_full else {}),
            "members": members if in_full else _abridge(members, _MEMBERS_SHOWN),
        }
