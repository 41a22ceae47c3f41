"""Puts sources under a tiered one in the text of polling.yaml, and takes them out again."""

import json
from collections.abc import Sequence

import yaml

from ceilometer_tiered.config import SOURCE_KEY
from ceilometer_tiered.node.outline import Node, Outline, Splice, lines_of

_METERS = ["tiered.*"]
_REMARK = "# The tick. 'tierctl disable' undoes this source."
_DEPTH = 4


def nest(outline: Outline, sources: Node, run: Sequence[int], name: str, tick: int) -> Splice:
    """Put a run of neighbouring sources, given by their indexes, under a new one."""
    if sources.is_flow:
        start, end = sources.children[run[0]].start, sources.children[run[-1]].end
        # As JSON, since a file in flow style may be read as that too.
        empty = json.dumps({"name": name, "interval": tick, "meters": _METERS, SOURCE_KEY: []})
        return Splice(start, end, empty[:-2] + outline.text[start:end] + empty[-2:])
    start, end = _lines_around(outline, sources, run[0], run[-1])
    margin = " " * _margin(outline, sources.children[0])
    head = (
        f"- name: {name}",
        f"  interval: {tick}  {_REMARK}",
        f"  meters: {json.dumps(_METERS)}",
        f"  {SOURCE_KEY}:",
    )
    body = (
        " " * _DEPTH + line if line.strip("\r\n") else line
        for line in lines_of(outline.text[start:end])
    )
    return Splice(start, end, "".join([*(margin + line + outline.newline for line in head), *body]))


def unnest(outline: Outline, sources: Node, index: int) -> Splice:
    """Replace a tiered source by those under it. Comments on its own lines are kept."""
    tiered, text = sources.children[index], outline.text
    inner = tiered[SOURCE_KEY]
    if sources.is_flow:
        return Splice(tiered.start, tiered.end, _unnest_flow(outline, tiered, inner))
    margin = _margin(outline, tiered)
    start = outline.line_start(outline.dash_of(tiered))
    end = outline.line_end(tiered.end)
    if inner.is_flow:
        first, last = inner.children[0].start, inner.children[-1].end
        body, previous = "", first
        for item in inner.children:
            body += _comment_lines(outline, previous, item.start, margin)
            body += f"{' ' * margin}- {text[item.start : item.end]}{outline.newline}"
            previous = item.end
    else:
        first, last = _lines_around(outline, inner, 0, len(inner.children) - 1)
        depth = _margin(outline, inner.children[0]) - margin
        body = "".join(
            line[min(depth, len(line) - len(line.lstrip(" "))) :]
            for line in lines_of(text[first:last])
        )
    before = _comment_lines(outline, start, first, margin)
    after = _comment_lines(outline, last, max(end, last), margin)
    return Splice(start, max(end, last), before + body + after)


def _unnest_flow(outline: Outline, tiered: Node, inner: Node) -> str:
    opening = outline.tokens(yaml.FlowSequenceStartToken, inner.start, inner.end)[0].end_mark.index
    last, closing = inner.children[-1].end, inner.end - 1
    tail = outline.text[last:closing]
    for comma in outline.tokens(yaml.FlowEntryToken, last, closing):
        tail = tail[: comma.start_mark.index - last] + tail[comma.end_mark.index - last :]
    comments = outline.comments(tiered.start, opening) + outline.comments(closing, tiered.end)
    margin = " " * outline.column(tiered.start)
    kept = "".join(comment + outline.newline + margin for comment in comments)
    return kept + outline.text[opening:last] + tail


def _comment_lines(outline: Outline, start: int, end: int, margin: int) -> str:
    comments = (each for each in outline.comments(start, end) if each.rstrip() != _REMARK)
    return "".join(" " * margin + comment + outline.newline for comment in comments)


def _margin(outline: Outline, item: Node) -> int:
    return outline.column(outline.dash_of(item))


def _lines_around(outline: Outline, sequence: Node, first: int, last: int) -> tuple[int, int]:
    """The whole lines of some items of a block sequence, with the comments that belong to them."""
    items = sequence.children
    end = _end_of(outline, items[last])
    if first:
        return _end_of(outline, items[first - 1]), end
    start = outline.line_start(outline.dash_of(items[0]))
    for line in reversed(lines_of(outline.text[:start])):
        if line.strip() and not line.lstrip().startswith("#"):
            break
        start -= len(line)
    return start, end


def _end_of(outline: Outline, item: Node) -> int:
    """Where an item ends, with any meters that are commented out there, so that they move too."""
    end = position = outline.line_end(item.end)
    for line in lines_of(outline.text[end:]):
        position += len(line)
        if not line.strip():
            continue
        uncommented = line.replace("#", "", 1)
        indent = len(uncommented) - len(uncommented.lstrip(" "))
        if not line.lstrip().startswith("#") or indent <= _margin(outline, item) + 1:
            break
        end = position
    return end
