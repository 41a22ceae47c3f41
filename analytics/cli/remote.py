"""What the commands that call the service share."""

import argparse
import glob
import logging
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cliff.formatters.base import SingleFormatter

from analytics.cli.client import Json, ServiceClient, add_service
from analytics.common.http import UnreachableError
from ceilometer_tiered.cli.output import Command, RecordCommand, TableCommand, argument_type
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.plan import Plan, decode_plan
from ceilometer_tiered.core.text import printable
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK
from ceilometer_tiered.diagnostics import listing

LOG = logging.getLogger(__name__)

_DURATION = re.compile(r"([0-9]{1,9}) ?(s|m|min|h|d|w|)")
_UNITS = {"": 1, "s": 1, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_USUAL_PLAN = Path("plan.json")

_PAUSE = 1

# So that the query fits in a URL.
_AT_ONCE = 20


def _parse_duration(text: str) -> int:
    if (found := _DURATION.fullmatch(text)) and int(found[1]):
        return int(found[1]) * _UNITS[found[2]]
    raise TieredError(f"{text!r} is not a duration", "Write it like 90s, 30m, 4h or 2d")


duration_argument = argument_type(_parse_duration)


class Remote(Command):
    """A command that calls the service."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's own arguments."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        self.add_arguments(parser)
        add_service(parser)
        return parser


class DetailedTableCommand(TableCommand):
    """Rows with more to say. JSON and YAML get the whole document, as one object."""

    document: Json | None = None
    notes: Sequence[str] = ()

    def produce_output(
        self,
        parsed_args: argparse.Namespace,
        column_names: Sequence[str],
        data: Iterable[Sequence[Any]],
    ) -> int:
        if self.document and is_structured(parsed_args):
            assert isinstance(self.formatter, SingleFormatter)
            keys = [key for key in self.document if key in (parsed_args.columns or [key])]
            values = [self.document[key] for key in keys]
            self.formatter.emit_one(keys, values, self.app.stdout, parsed_args)
            return 0
        rows = list(data)
        is_table = parsed_args.formatter == "table"
        if rows or not (is_table and self.notes):
            super().produce_output(parsed_args, column_names, rows)
        for note in self.notes:
            (self.app.stdout if is_table else self.app.stderr).write(f"{printable(note)}\n")
        return 0


def is_structured(args: argparse.Namespace) -> bool:
    return args.formatter in ("json", "yaml")


def shown(value: object, args: argparse.Namespace) -> object:
    """A value for output. Outside JSON and YAML, a mapping becomes a line for each key."""
    if is_structured(args) or not isinstance(value, Mapping):
        return value
    return [f"{key}: {_in_line(each)}" for key, each in value.items()]


def _in_line(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key}={_in_line(each)}" for key, each in value.items())
    return ", ".join(map(_in_line, value)) if isinstance(value, list) else str(value)


def rows_of(
    items: Iterable[Json], columns: Sequence[str], args: argparse.Namespace
) -> list[list[object]]:
    return [[shown(item[column], args) for column in columns] for item in items]


def fields_of(item: Json, args: argparse.Namespace) -> dict[str, object]:
    return {key: shown(value, args) for key, value in item.items()}


def add_plan_or_service(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plan",
        type=Path,
        metavar="FILE",
        help="default: plan.json if there is one, or else the service's active plan",
    )
    add_service(parser)


def plan_file(args: argparse.Namespace) -> Path | None:
    """The plan file to read, or None if the service is to be asked."""
    if args.plan and args.url:
        raise TieredError("--plan and --url name two plans", "Give one of the two")
    if not (args.plan or args.url) and _USUAL_PLAN.exists():
        LOG.info("This is ./%s, not the service's plan. Give --url for that.", _USUAL_PLAN)
        return _USUAL_PLAN
    path: Path | None = args.plan
    return path


def ask_in_place_of_file(args: argparse.Namespace, path: str, **query: object) -> Json:
    """Ask the service. If there is none, the error says that a plan file would do too."""
    try:
        return ServiceClient(args).get(path, **query)
    except UnreachableError as error:
        if args.url:
            raise
        raise TieredError(
            f"there is no {_USUAL_PLAN} here, and {error.cause}",
            "Name a plan file with --plan, or the service with --url",
        ) from None


def active_plan(args: argparse.Namespace, **query: object) -> Plan:
    document = ask_in_place_of_file(args, "plans/active/document", **query)
    return decode_plan(Field(document, strict=False))


def add_reason(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reason", metavar="TEXT", help="kept in the audit trail")


class Confirming(Remote, RecordCommand):
    """An agent confirms by calling with the change in hand. It acts on it at its next tick."""

    remedy = "See 'tierctl status'"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_reason(parser)
        parser.add_argument(
            "--wait",
            type=duration_argument,
            metavar="DURATION",
            help="up to this long, such as 2m, for agents to confirm; exit with 1 unless all do",
        )

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        """Its `agents`, if it has that key, are the only ones to confirm."""
        raise NotImplementedError

    def confirmed(self, agents: list[Json]) -> None:
        """Say anything more about these agents."""

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        return int(bool(parsed_args.wait and self._unconfirmed))

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        client = ServiceClient(args)
        outcome = self.change(client, args)
        deadline, confirmed = time.monotonic() + (args.wait or 0), set()
        while True:
            agents = client.items("agents")
            agents = [
                each for each in agents if each["name"] in outcome.get("agents", [each["name"]])
            ]
            # A later change, such as a new alarm, does not undo a confirmation.
            confirmed |= {each["name"] for each in agents if each["up_to_date"]}
            self._unconfirmed = [each["name"] for each in agents if each["name"] not in confirmed]
            if not self._unconfirmed or time.monotonic() >= deadline:
                break
            time.sleep(_PAUSE)
        self._say(len(agents), bool(args.wait))
        self.confirmed(agents)
        counts = {
            "confirmed": len(agents) - len(self._unconfirmed),
            "unconfirmed": self._unconfirmed,
        }
        return outcome | counts if args.wait and is_structured(args) else outcome

    def _say(self, agents: int, waited: bool) -> None:
        count = f"{agents - len(self._unconfirmed)} of {agents} agents confirmed"
        if not self._unconfirmed:
            LOG.info("%s.", count)
        elif waited:
            LOG.error("%s. These have not: %s. %s.", count, listing(self._unconfirmed), self.remedy)
        else:
            LOG.info("%s so far; --wait waits for %s.", count, listing(self._unconfirmed))


def resolved(
    client: ServiceClient, kind: str, texts: Sequence[str], as_globs: bool = False
) -> list[str]:
    """What fits no series is kept with a warning, since its series may be yet to come."""
    parts = (list(texts[start : start + _AT_ONCE]) for start in range(0, len(texts), _AT_ONCE))
    try:
        found = [n for part in parts for n in client.get("series/names", **{kind: part})["names"]]
    except UnreachableError:
        raise
    except TieredError as error:
        LOG.warning("names are taken for ids, as they cannot be looked up: %s", error.cause)
        return list(texts)
    ids: list[str] = []
    for each in found:
        if each["is_name"]:
            LOG.info("%r is %s.", each["text"], listing(each["ids"]))
            ids += map(glob.escape, each["ids"]) if as_globs else each["ids"]
        else:
            if not each["ids"]:
                LOG.warning("no %s in the plan is %r; check its spelling", kind, each["text"])
            ids.append(each["text"])
    return ids
