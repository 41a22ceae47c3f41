"""Arguments whose errors have remedies, and results in cliff's formats with users' text kept so."""

import argparse
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TextIO, TypeVar

from cliff import command, lister, show
from cliff.formatters.base import ListFormatter

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.text import printable, spreadsheet_text

_T = TypeVar("_T")

_SHELL_SPECIALS = re.compile(r"[\\$`]")


def argument_type(parse: Callable[[str], _T]) -> Callable[[str], _T]:
    def convert(text: str) -> _T:
        try:
            return parse(text)
        except TieredError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise TieredError(f"{text!r} is not a count", "Give a whole number above 0")
    return int(text)


count_argument = argument_type(parse_count)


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
