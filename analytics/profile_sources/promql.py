"""The series that a Prometheus query reads.

Tenants write these queries. The promql-parser package panics on some and takes seconds over
others, and only the selectors are needed, so one pass over the tokens finds them.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

PREFIX = "ceilometer_"

_TOKEN = re.compile(
    r"""\s+|\#[^\n\r]*|(
        "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | `[^`]*+` | \[[^\]"'`{\[\#]*+\]
        | [0-9.][\w.]*+ | [a-zA-Z_:][\w:]*+ | [=!]~ | [=!<>]= | [-+*/%^<>=(){},@]
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NAME = re.compile(r"[a-zA-Z_:]")
_QUOTES = ("'", '"', "`")
_ALTERNATIVES = re.compile(r"[\w-]+(?:\|[\w-]+)*", re.ASCII)
_BEFORE_LABELS = ("by", "without", "on", "ignoring", "group_left", "group_right")
_KEYWORDS = (*_BEFORE_LABELS, "and", "or", "unless", "atan2", "bool", "offset", "inf", "nan")


class Read(NamedTuple):
    """One selector of a query. Each part lists exact values, or is empty if left open."""

    names: tuple[str, ...]
    resources: tuple[str, ...]
    projects: tuple[str, ...]


def meter_glob(name: str) -> str:
    """A glob of the meter behind an exported name, whose underscores may have been dots."""
    return re.sub(r"[\W_]", "[._]", name.removeprefix(PREFIX))


def reads_of(query: str) -> list[Read] | None:
    """A query's selectors, or None if it cannot be read."""
    try:
        return list(_reads(_tokens(query)))
    except ValueError:
        return None


def _tokens(query: str) -> list[str]:
    tokens, position = [], 0
    while position < len(query):
        if not (found := _TOKEN.match(query, position)):
            raise ValueError(query[position])
        position = found.end()
        if found[1]:
            tokens.append(found[1])
    return tokens


def _reads(tokens: list[str]) -> Iterator[Read]:
    pairs = zip(tokens, [*tokens[1:], ""], strict=False)

    def until(closer: str) -> list[str]:
        return list(takewhile(closer.__ne__, (token for token, _ in pairs)))

    if tokens.count("{") != tokens.count("}") or tokens.count("(") != tokens.count(")"):
        raise ValueError("a bracket is not closed")
    for token, following in pairs:
        if token == "{":
            yield _selector((), until("}"))
        elif token.lower() in _BEFORE_LABELS and following == "(":
            until(")")
        elif not _NAME.match(token) or token.lower() in _KEYWORDS:
            continue
        elif following == "{":
            yield _selector((token,), until("}")[1:])
        elif following.lower() not in ("(", "by", "without"):
            yield Read((token,), (), ())


def _selector(names: tuple[str, ...], inside: list[str]) -> Read:
    matchers: list[list[str]] = [[]]
    for token in inside:
        if token == ",":
            matchers.append([])
        else:
            matchers[-1].append(token)
    values: dict[str, tuple[str, ...]] = {}
    for matcher in matchers:
        match matcher:
            case [text] if name := _plain(text):
                values["__name__"] = (name,)
            case [label, "=", text] if value := _plain(text):
                values[_plain(label) or label] = (value,)
            case [label, "=~", text] if _ALTERNATIVES.fullmatch(_plain(text)):
                values[_plain(label) or label] = tuple(_plain(text).split("|"))
            case [] | [_, "=" | "!=" | "=~" | "!~", _]:
                pass
            case _:
                raise ValueError(matcher)
    names = names or values.get("__name__", ())
    return Read(names, values.get("resource", ()), values.get("project", ()))


def _plain(token: str) -> str:
    """The text of a string that has no escapes, or else nothing."""
    simple = token.startswith(_QUOTES) and token.isprintable() and "\\" not in token
    return token[1:-1] if simple else ""
