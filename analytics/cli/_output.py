"""Results in cliff's formats, with users' text kept as text in each."""

import argparse
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cliff import lister, show

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SHELL_SPECIALS = re.compile(r"[\\$`]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)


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
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if style == "shell":
        return _SHELL_SPECIALS.sub(r"\\\g<0>", value)
    return printable(value)


class Table(lister.Lister):
    """A command whose result is rows."""

    columns: Sequence[str]

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> tuple[Sequence[str], list[Any]]:
        style = parsed_args.formatter
        keep_floats = parsed_args.sort_columns and style == "table"
        return self.columns, [
            [
                cell if keep_floats and isinstance(cell, float) else _inert(cell, style)
                for cell in row
            ]
            for row in self.rows(parsed_args)
        ]


class Record(show.ShowOne):
    """A command whose result is one object."""

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> tuple[Sequence[str], list[Any]]:
        fields = self.fields(parsed_args)
        return list(fields), [_inert(value, parsed_args.formatter) for value in fields.values()]
