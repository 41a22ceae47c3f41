"""Results in cliff's formats, with users' text kept as text in each."""

import argparse
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from cliff import command, lister, show
from cliff.formatters.base import ListFormatter

from analytics.text import plural, printable, spreadsheet_text
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Sampling

_SHELL_SPECIALS = re.compile(r"[\\$`]")


def _inert(value: object, style: str) -> object:
    if style in ("json", "yaml"):
        return value
    if isinstance(value, list):
        joint = "\n" if style == "table" else "; "
        return joint.join(str(_inert(item, style)) for item in value)
    if value is None:
        return ""
    if isinstance(value, float) and style == "table":
        return f"{value:.6g}"
    if not isinstance(value, str):
        return value
    if style == "csv":
        return spreadsheet_text(value)
    if style == "shell":
        return _SHELL_SPECIALS.sub(r"\\\g<0>", value)
    return printable(value)


class _InertRows(ListFormatter):
    """A formatter that escapes cells last, so that --sort-column sees the values themselves."""

    def __init__(self, formatter: ListFormatter) -> None:
        self._formatter = formatter

    def add_argument_group(self, parser: argparse.ArgumentParser) -> None:
        self._formatter.add_argument_group(parser)

    def emit_list(
        self,
        column_names: Sequence[str],
        data: Iterable[Sequence[Any]],
        stdout: TextIO,
        parsed_args: argparse.Namespace,
    ) -> None:
        rows = [[_inert(cell, parsed_args.formatter) for cell in row] for row in data]
        self._formatter.emit_list(column_names, rows, stdout, parsed_args)


class Command(command.Command):
    def get_epilog(self) -> str:
        # cliff would read the file list of every installed package, to say which one this is from.
        return ""


class TableCommand(Command, lister.Lister):
    """A command whose result is rows."""

    columns: Sequence[str]

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> tuple[Sequence[str], list[Any]]:
        return self.columns, list(self.rows(parsed_args))

    def produce_output(
        self,
        parsed_args: argparse.Namespace,
        column_names: Sequence[str],
        data: Iterable[Sequence[Any]],
    ) -> int:
        self.formatter = _InertRows(self.formatter)
        return super().produce_output(parsed_args, column_names, data)


class RecordCommand(Command, show.ShowOne):
    """A command whose result is one object."""

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> tuple[Sequence[str], list[Any]]:
        fields = self.fields(parsed_args)
        return list(fields), [_inert(value, parsed_args.formatter) for value in fields.values()]


LOG = logging.getLogger(__name__)

_BY_POLICY = "by policy: its profile keeps it out of the tiers"


def describe_size(plan: Plan) -> str:
    return f"{len(plan.series)} series in {plural(len(plan.tiers), 'tier')}"


def warn_if_mostly_untiered(plan: Plan, when: str = "") -> None:
    """Say why most series have no tier, or a plan that saves nothing would seem a fault."""
    # A reason is a kind, then a colon, then the series' own figures.
    by_kind: dict[str, list[str]] = defaultdict(list)
    for each in plan.series.values():
        if each.tier is None:
            reason = each.reason if each.sampling is Sampling.TIERED else _BY_POLICY
            by_kind[reason.partition(":")[0]].append(reason)
    untiered = sum(map(len, by_kind.values()))
    if 2 * untiered <= len(plan.series):
        return
    commonest = max(by_kind.values(), key=len)
    LOG.warning(
        "%s%d of %d series have no tier of their own. The commonest reason (%d series) is %s",
        when,
        untiered,
        len(plan.series),
        len(commonest),
        commonest[0],
    )
