"""`tierctl plan ...`."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import Confirming, DetailedTableCommand, Remote, is_structured, rows_of
from analytics.replay.wording import preview_in_words
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, count_argument
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.plan import decode_plan, encode_plan
from ceilometer_tiered.files import replacing

LOG = logging.getLogger(__name__)

CHANGE_COLUMNS = (
    "resource_id", "meter", "outcome", "old_tier", "new_tier", "old_storage", "new_storage",
)  # fmt: skip


def describe_preview(preview: Json | None) -> list[str]:
    return preview_in_words(preview) or ["There was too little history for a preview."]


def change_rows(diff: Json) -> Iterator[tuple[object, ...]]:
    for change in diff["series"]:
        sides = old, new = change["old"], change["new"]
        outcome = "added" if old is None else "removed" if new is None else "changed"
        told = (each and each[name] for name in ("tier", "storage") for each in sides)
        yield change["resource_id"], change["meter"], outcome, *told


def describe_diff(diff: Json) -> Iterator[str]:
    yield f"{diff['series_changed']} series changed; {diff['share_changed']:.1%} are affected."
    for how in ("added", "removed", "rescheduled"):
        if names := diff[f"tiers_{how}"]:
            yield f"Tiers {how}: {', '.join(names)}"


def _plan_fields(plan: Json, args: argparse.Namespace) -> Json:
    return plan if is_structured(args) else plan | {"preview": describe_preview(plan["preview"])}


def _add_optional_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", type=count_argument, help="default: the active plan")


class ListPlans(Remote, TableCommand):
    """List the service's plans, newest first."""

    columns = ("id", "status", "created", "origin", "based_on", "series", "tiers", "applied")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        return rows_of(ServiceClient(args).items("plans"), self.columns, args)


class ShowPlan(Remote, RecordCommand):
    """Show a plan, with its expected savings and misses."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        _add_optional_id(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        return _plan_fields(ServiceClient(args).get(f"plans/{args.id or 'active'}"), args)


class DiffPlans(Remote, DetailedTableCommand):
    """Show what a plan changes of another."""

    columns = CHANGE_COLUMNS

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", type=count_argument)
        parser.add_argument(
            "--against", type=count_argument, metavar="ID", help="default: the active plan"
        )

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        self.document = ServiceClient(args).get(f"plans/{args.id}/diff", against=args.against)
        self.notes = list(describe_diff(self.document))
        return change_rows(self.document)


def _plan_argument(text: str) -> int | None:
    return None if text == "candidate" else count_argument(text)


class ApplyPlan(Confirming):
    """Send a plan to every agent. This also ends a suspension."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "id", type=_plan_argument, help="as 'tierctl plan list' gives it, or 'candidate'"
        )
        parser.add_argument(
            "--force", action="store_true", help="even while alarms or billing are not known"
        )

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        status = {} if args.id else client.get("status")
        # The service may have applied its candidate by itself.
        if not (number := args.id or status["candidate"] or status["plan"]):
            raise TieredError("there is no candidate to apply", "'tierctl job list' says why")
        plan = client.post(f"plans/{number}/apply", reason=args.reason, force=args.force or None)
        if plan.get("ended_suspension"):
            LOG.warning("this has ended the suspension; 'tierctl plan suspend' restores it")
        return _plan_fields(plan, args)


class _SuspendOrResume(Confirming):
    path: str

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        state = client.post(self.path, reason=args.reason)
        if state["suspended"]:
            LOG.info("Plans are suspended, until 'tierctl plan resume' or 'plan apply'.")
        elif state["plan"] is None:
            LOG.info("No plan is active.")
        return state


class RollBack(_SuspendOrResume):
    """Go back to the plan that the active one replaced. Overrides stay."""

    path = "plans/rollback"


class Suspend(_SuspendOrResume):
    """Have every agent poll and store as stock does, at once."""

    path = "plans/suspend"
    remedy = "To stop one that the bus does not reach, run 'tierctl agent suspend' on its node"


class Resume(_SuspendOrResume):
    """End a suspension."""

    path = "plans/resume"


class ExportPlan(Remote):
    """Write one of the service's plans as a plan file."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        _add_optional_id(parser)
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")
        parser.add_argument("-f", "--format", choices=["json"], help="a plan is always JSON")

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        document = ServiceClient(parsed_args).get(f"plans/{parsed_args.id or 'active'}/document")
        text = encode_plan(decode_plan(Field(document, strict=False)))
        if parsed_args.output:
            with replacing(parsed_args.output) as scratch:
                scratch.write_text(text, encoding="utf-8")
        else:
            self.app.stdout.write(text)
        LOG.warning(
            "an exported plan never expires, and has no overrides: with --skip-polls, "
            "no alarm protects its series"
        )
