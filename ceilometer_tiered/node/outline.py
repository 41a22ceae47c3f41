"""Where each value of a YAML document stands in its text.

Edits splice that text, since no library that writes YAML out again gives back every byte.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

_BREAK = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_COMMENT = re.compile(r"#[^\r\n]*")


class Splice(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(eq=False)
class Node:
    """A value and its span. A mapping's children are its keys and values by turns."""

    start: int
    end: int
    event: Any
    in_flow: bool
    children: list[Node] = field(default_factory=list)
    anchored: Node | None = None

    @property
    def resolved(self) -> Node:
        return self.anchored or self

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    def get(self, key: str) -> Node | None:
        """The value that Ceilometer would read for a key, through aliases and merges."""
        children = self.resolved.children
        pairs = {
            getattr(name.resolved.event, "value", None): value.resolved
            for name, value in zip(children[::2], children[1::2], strict=True)
        }
        if key in pairs or "<<" not in pairs:
            return pairs.get(key)
        merged = pairs["<<"]
        bases = merged.children if isinstance(merged.event, yaml.SequenceStartEvent) else [merged]
        return next(filter(None, (base.get(key) for base in bases)), None)

    def __getitem__(self, key: str) -> Node:
        found = self.get(key)
        if found is None:
            raise KeyError(key)
        return found


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text
        found = _BREAK.search(text)
        self.newline = found.group() if found else "\n"
        self._tokens: list[Any] = list(yaml.scan(text, yaml.SafeLoader))
        self._anchors: dict[str, Node] = {}
        events: Iterator[Any] = iter(yaml.parse(text, yaml.SafeLoader))
        first = next(each for each in events if isinstance(each, yaml.NodeEvent))
        self.root = self._build(first, events, in_flow=False)

    def tokens(self, kind: type[Any], start: int, end: int) -> list[Any]:
        return [
            token
            for token in self._tokens
            if isinstance(token, kind) and start <= token.start_mark.index < end
        ]

    def dash_of(self, item: Node) -> int:
        """Where the dash before an item of a block sequence is."""
        return int(self.tokens(yaml.BlockEntryToken, 0, item.start)[-1].start_mark.index)

    def comments(self, start: int, end: int) -> list[str]:
        scalars = self.tokens(yaml.ScalarToken, start, end)
        starts = [start, *(each.end_mark.index for each in scalars)]
        ends = [*(each.start_mark.index for each in scalars), end]
        gaps = zip(starts, ends, strict=True)
        return [comment for gap in gaps for comment in _COMMENT.findall(self.text, *gap)]

    def line_start(self, position: int) -> int:
        return max(self.text.rfind(mark, 0, position) for mark in "\r\n") + 1

    def line_end(self, position: int) -> int:
        found = _BREAK.search(self.text, position)
        return found.end() if found else len(self.text)

    def column(self, position: int) -> int:
        return position - self.line_start(position)

    def spliced(self, splices: Iterable[Splice]) -> str:
        text = self.text
        for start, end, replacement in sorted(splices, reverse=True):
            text = text[:start] + replacement + text[end:]
        return text

    def _build(self, event: Any, events: Iterator[Any], in_flow: bool) -> Node:
        start = event.start_mark.index
        # A block scalar's span takes in the blank lines after it.
        end = start + len(self.text[start : event.end_mark.index].rstrip())
        node = Node(start, end, event, in_flow)
        if isinstance(event, yaml.AliasEvent):
            node.anchored = self._anchors[str(event.anchor)]
            return node
        if event.anchor:
            self._anchors[event.anchor] = node
        if isinstance(event, yaml.CollectionStartEvent):
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                node.children.append(self._build(inner, events, node.is_flow))
            last: Any = inner
            node.end = last.end_mark.index if node.is_flow else node.children[-1].end
        return node


def lines_of(text: str) -> list[str]:
    """Lines with their ends. str.splitlines would also break at characters that YAML does not."""
    return _LINE.findall(text)
