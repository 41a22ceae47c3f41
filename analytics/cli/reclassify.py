"""`tierctl reclassify`, and `tierctl job ...`, which follows it."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli.client import ServiceClient, add_url
from analytics.cli.options import (
    add_history,
    add_scratch,
    no_samples,
    require_writable,
    share_argument,
    source_from,
)
from analytics.cli.plan import CHANGE_COLUMNS, change_rows, describe_diff, describe_preview
from analytics.cli.remote import (
    DetailedTableCommand,
    Remote,
    add_reason,
    fields_of,
    is_structured,
    rows_of,
)
from analytics.learning.presets import (
    DEFAULT_PRESET,
    Settings,
    TieringMethod,
    load_preset,
    shipped_presets,
)
from analytics.learning.revisions import Selection, summarise_assignment
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, count_argument
from ceilometer_tiered.core import SeriesKey, TieredError, suggest
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import RuleSet, matches_any
from ceilometer_tiered.files import load_mapping, load_plan, load_profiles, save_plan

if TYPE_CHECKING:
    from analytics.history.series import History
    from analytics.learning.learn import Reclassified


LOG = logging.getLogger(__name__)

_SERVICE_ONLY = ("apply", "fresh", "url")
_FILES_ONLY = (
    "plan", "output", "preset", "budget", "profiles", "policies", "since", "granularity", "cache",
    "assume_resource", "assume_meter", "assume_type", "assume_column", "assume_zone",
    "date_order", "decimal", "sheet", "scratch",
)  # fmt: skip


class Reclassify(DetailedTableCommand):
    """Learn some series again, and leave the rest of a plan as it is.

    With HISTORY it rewrites a plan file. Without, the service makes a new plan.
    """

    columns = (*CHANGE_COLUMNS, "reason")

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_history(parser, required=False)
        parser.add_argument(
            "--plan",
            type=Path,
            default=Path("plan.json"),
            metavar="FILE",
            help="default: plan.json",
        )
        parser.add_argument(
            "-o", "--output", type=Path, metavar="FILE", help="default: replace the plan"
        )
        parser.add_argument("--dry-run", action="store_true", help="show, and write nothing")
        group = parser.add_argument_group(
            "selecting series",
            "With --meter. Each may be repeated, and all that are given must fit.",
        )
        for option, what in (
            ("--resource", "a resource's id; an instance's also selects its disks and interfaces"),
            ("--project", "a project's id"),
            ("--tier", "the name of the tier that a series is in now"),
        ):
            group.add_argument(option, action="append", default=[], metavar="GLOB", help=what)
        group = parser.add_argument_group("learning", "Each default comes from the plan.")
        group.add_argument("--preset", metavar="NAME", help="a shipped preset, or a preset file")
        group.add_argument("--budget", type=share_argument, metavar="SHARE")
        group.add_argument("--profiles", type=Path, action="append", default=[], metavar="FILE")
        group.add_argument("--policies", type=Path, metavar="FILE")
        add_scratch(group)
        group = parser.add_argument_group("through the service", "Without HISTORY.")
        group.add_argument("--apply", action="store_true", help="apply the new plan at once")
        group.add_argument("--fresh", action="store_true", help="learn every series from nothing")
        add_url(group)
        self._parser = parser
        return parser

    def rows(self, args: argparse.Namespace) -> Iterable[tuple[object, ...]]:
        misplaced = _SERVICE_ONLY if args.history else _FILES_ONLY
        for name in misplaced:
            if getattr(args, name) != self._parser.get_default(name):
                option = f"--{name.replace('_', '-')}"
                raise TieredError(
                    f"{option} cannot be used {'with' if args.history else 'without'} HISTORY",
                    "Give HISTORY to rewrite a plan file, or none to ask the service",
                )
        return self._in_file(args) if args.history else self._through_service(args)

    def _through_service(self, args: argparse.Namespace) -> Iterable[tuple[object, ...]]:
        client = ServiceClient(args)
        names = ("meter", "resource", "project", "tier", "dry_run", "apply", "fresh")
        job = client.post("jobs/reclassify", **{name: getattr(args, name) for name in names})
        self.document = result = client.result_of(job)
        diff, plan = result["diff"], result["plan"]
        if plan is None:
            outcome = "No plan was saved."
        elif result["applied"]:
            outcome = f"Plan {plan} is applied."
        else:
            outcome = f"Plan {plan} is ready. Apply it with 'tierctl plan apply {plan}'."
        self.notes = [*describe_diff(diff), *describe_preview(result["preview"]), outcome]
        for each in result.get("unmatched", ()):
            LOG.warning("no %s is %r, so it selected nothing", each["kind"], each["text"])
        if unread := result.get("unread_series"):
            first = SeriesKey(**result["unread"][0])
            LOG.warning(
                "%d series have no recent samples and were not learned, such as %s", unread, first
            )
        if len(diff["series"]) < diff["series_changed"]:
            LOG.warning("the first %d changes are shown; see 'plan diff'", len(diff["series"]))
        kept = {(each["resource_id"], each["meter"]): each["reason"] for each in result["kept"]}
        rows = [(*row, kept.pop((row[0], row[1]), None)) for row in change_rows(diff)]
        return rows + [(*key, "kept", *[None] * 4, reason) for key, reason in kept.items()]

    def _in_file(self, args: argparse.Namespace) -> Iterable[tuple[object, ...]]:
        from analytics.learning.learn import reclassify

        plan, output = load_plan(args.plan, strict=True), args.output or args.plan
        settings, rule_set = _settings(args, plan), _rule_set(args, plan)
        if not args.dry_run:
            require_writable(
                output, argparse.Namespace(**vars(args) | {"preset": args.preset or ""})
            )
        chosen = _selected(args, plan)
        result = reclassify(plan, chosen, settings, rule_set)
        if not args.dry_run:
            save_plan(result.plan, output)
        LOG.info(
            "%s: %d series selected, %d changed, %d with too little history.",
            "Wrote nothing" if args.dry_run else f"Wrote {output}",
            len(chosen),
            len(result.changes),
            len(result.kept),
        )
        return _rows(plan, result)


def _selected(args: argparse.Namespace, plan: Plan) -> History:
    from analytics.history.sources import stream_history

    selection = Selection(*map(tuple, (args.meter, args.resource, args.project, args.tier)))
    for tier in selection.tiers:
        if not any(matches_any(name, (tier,)) for name in plan.tiers):
            raise TieredError(f"{args.plan} has no tier named {tier!r}", suggest(tier, plan.tiers))
    with stream_history(source_from(args), args.since, None, args.scratch) as shards:
        fleet = [extent.facts for extent in shards.extents]
        if not fleet:
            raise no_samples()
        if keys := [facts.key for facts in fleet if selection.picks(facts, plan)]:
            return shards.load(keys)
    remedy = "Check the selectors against 'tierctl history show'; all that are given must fit"
    if selection.projects and not any(facts.project_id for facts in fleet):
        remedy = "This history names no projects, so leave out --project"
    raise TieredError(f"none of the {len(fleet)} series that were read is selected", remedy)


def _settings(args: argparse.Namespace, plan: Plan) -> Settings:
    """The settings, with the plan's budget and floor unless a preset is named."""
    if args.preset:
        settings = load_preset(args.preset)
    else:
        name = plan.learned.preset if plan.learned else DEFAULT_PRESET
        if name not in shipped_presets():
            raise TieredError(
                f"{args.plan} was learned with the preset {name!r}, which is not a shipped one",
                "Give its file with --preset",
            )
        settings = load_preset(name)
        floor = min((tier.floor for tier in plan.tiers.values()), default=settings.floor)
        settings = replace(settings, floor=floor)
    if plan.learned and plan.learned.preset == settings.name:
        method = next((m for m in TieringMethod if m == plan.learned.method), settings.method)
        settings = replace(settings, budget=plan.learned.budget, method=method)
    return replace(settings, budget=args.budget or settings.budget)


def _rule_set(args: argparse.Namespace, plan: Plan) -> RuleSet:
    """The plan's rule set, with whichever of --policies and --profiles is given in its place."""
    own = plan.rule_set or RuleSet(load_mapping())
    mapping = load_mapping(args.policies) if args.policies else own.mapping
    if args.profiles:
        loaded = (each for path in args.profiles for each in load_profiles(path, mapping))
        return RuleSet(mapping, tuple(loaded))
    if unknown := {flag for each in own.profiles for flag in each.flags} - set(mapping.flags):
        raise TieredError(
            f"the plan's profiles set {min(unknown)!r}, which {args.policies} does not declare",
            "Add it under 'flags', or give --profiles too",
        )
    return RuleSet(mapping, own.profiles)


def _rows(old: Plan, result: Reclassified) -> Iterator[tuple[object, ...]]:
    changed = {change.key for change in result.changes}
    for key in sorted(changed | result.kept.keys()):
        before, after = summarise_assignment(old.series.get(key)), result.plan.series[key]
        outcome = "added" if before is None else "changed" if key in changed else "kept"
        reason = f"keeps its tier; {result.kept[key]}" if key in result.kept else after.reason
        storages = (each and each.storage for each in (before, summarise_assignment(after)))
        yield *key, outcome, before and before.tier, after.tier, *storages, reason


class ListJobs(Remote, TableCommand):
    """List the service's jobs, newest first."""

    columns = ("id", "kind", "state", "created", "finished", "created_by", "error")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--state", choices=("queued", "running", "done", "failed", "cancelled"))
        parser.add_argument("--kind", choices=("learn", "reclassify", "sync", "tidy"))
        parser.add_argument("--limit", type=count_argument, default=50, help="default: 50")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        jobs = ServiceClient(args).items("jobs", args.limit, state=args.state, kind=args.kind)
        return rows_of(jobs, self.columns, args)


class ShowJob(Remote, RecordCommand):
    """Show a job. With -f json or yaml, its result is given in full."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", type=count_argument)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        job = ServiceClient(args).get(f"jobs/{args.id}")
        if job["result"] and not is_structured(args):
            job["result"] = {
                k: v for k, v in job["result"].items() if not isinstance(v, dict | list)
            }
        return fields_of(job, args)


class CancelJob(Remote, RecordCommand):
    """Cancel a job that is queued or running, so that it saves and applies no plan."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", type=count_argument)
        add_reason(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        job = ServiceClient(args).post(f"jobs/{args.id}/cancel", reason=args.reason)
        return fields_of(job, args)
