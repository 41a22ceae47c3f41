"""`tierctl tier list` and `tierctl tier show`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping

from analytics.cli._output import RecordCommand, TableCommand
from analytics.cli._remote import active_plan, add_plan_or_service, plan_file
from ceilometer_tiered.core import TieredError, suggest
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.schedule import Schedule, format_clock, format_days
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.files import load_plan

TIER_COLUMNS = ("tier", "series", "polls", "fast_hours_a_week", "floor")
_MEMBERS_SHOWN = 20
_WINDOWS_SHOWN = 12


def tier_rows(plan: Plan) -> Iterator[tuple[object, ...]]:
    """A row for each tier, then one for each kind of reason for full sampling."""
    members = Counter(assignment.tier for assignment in plan.series.values())
    for name, schedule in plan.tiers.items():
        hours = round(sum(map(bool, schedule.intervals())) / 60, 2)
        yield name, members[name], round(schedule.share(plan.tick), 3), hours, schedule.floor
    reasons = Counter(a.reason.partition(":")[0] for a in plan.series.values() if a.tier is None)
    for reason, count in sorted(reasons.items()):
        yield f"(full sampling: {reason or 'no reason given'})", count, 1.0, 168.0, plan.tick


def describe_windows(schedule: Schedule, in_full: bool) -> list[str]:
    lines = [
        f"{format_days(window.days)} {format_clock(window.start)}-{format_clock(window.end)} "
        f"every {format_duration(window.interval)}"
        for window in schedule.windows
    ]
    return lines if in_full else _abridge(lines, _WINDOWS_SHOWN)


def _abridge(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"and {len(lines) - most} more; -f yaml lists them all"]


class ListTiers(TableCommand):
    """List a plan's tiers, with the share of ticks that each schedule polls."""

    columns = TIER_COLUMNS

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_plan_or_service(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        path = plan_file(args)
        return tier_rows(load_plan(path) if path else active_plan(args))


class ShowTier(RecordCommand):
    """Show a tier's schedule and members."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument("tier", help="its name, as 'tier list' gives it")
        add_plan_or_service(parser)
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        path = plan_file(args)
        plan = load_plan(path) if path else active_plan(args)
        if args.tier not in plan.tiers:
            raise TieredError(
                f"{path or 'the active plan'} has no tier named {args.tier!r}",
                suggest(args.tier, plan.tiers),
            )
        in_full = args.formatter != "table"
        members = [str(key) for key, each in plan.series.items() if each.tier == args.tier]
        summary = next(row for row in tier_rows(plan) if row[0] == args.tier)
        return {
            **dict(zip(TIER_COLUMNS, summary, strict=True)),
            "time_zone": plan.zone.key,
            "windows": describe_windows(plan.tiers[args.tier], in_full),
            "members": members if in_full else _abridge(members, _MEMBERS_SHOWN),
        }
