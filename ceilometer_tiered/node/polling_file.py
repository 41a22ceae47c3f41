"""polling.yaml with the plugin and without, each checked against what the original polls."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

import yaml

from ceilometer_tiered.config.conf import load_yaml
from ceilometer_tiered.config.polling import (
    SOURCE_KEY,
    PollingFile,
    WrappedSource,
    as_wrapped,
    decode_wrapped,
    parse_polling,
)
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.files import FileError
from ceilometer_tiered.node.outline import Node, Outline, Splice, lines_of

_TICKS, _MOST_TICKS = 5, 10
_SHORTEST_TICK = 5

_METERS = ["tiered.*"]
_REMARK = "# The tick. 'tierctl disable' undoes this source."
_DEPTH = 4


def enable_polling(path: Path, text: str, tick: int | None = None) -> str:
    before = parse_polling(path, text)
    ticks = {entry.tick for entry in before.entries() if entry.tick}
    stock = [source for source in before.sources if source not in before.tiered]
    obstacles = obstacles_in(before)
    if not ticks and len(obstacles) == len(stock):
        reasons = "".join(f"; {source.name!r} {why.cause}" for source, why in obstacles.items())
        remedy = next((why.remedy for why in obstacles.values()), "Add a source")
        raise FileError(path, None, f"no source can be wrapped{reasons}", remedy)
    if len(obstacles) == len(stock) and (tick is None or ticks == {tick}):
        return text
    # Starting from the stock file makes a new source or a new tick the same edit as the first.
    plain = disable_polling(path, text)
    edited = _wrap(parse_polling(path, plain), plain, tick, ticks)
    try:
        same = _polled(parse_polling(path, edited)) == _polled(before)
        if same and disable_polling(path, edited) == plain:
            return edited
    except TieredError:
        pass
    raise unsafe(path)


def disable_polling(path: Path, text: str) -> str:
    before = parse_polling(path, text)
    if not before.tiered:
        return text
    sources = [
        each
        for source in before.sources
        for each in (_stock_under(path, source) if source in before.tiered else [source.cfg])
    ]
    outline = Outline(text)
    edited = outline.spliced(
        unnest(outline, outline.root["sources"], before.sources.index(source))
        for source in before.tiered
    )
    try:
        same = load_yaml(path, edited)["sources"] == sources
    except TieredError:
        same = False
    if not same:
        raise unsafe(path)
    try:
        parse_polling(path, edited)
    except TieredError as error:
        raise TieredError(
            f"{error.cause}, once its sources are no longer under '{SOURCE_KEY}'",
            "Give each a name, an interval, and meters that are all included or all excluded",
        ) from None
    return edited


def unsafe(path: Path) -> FileError:
    return FileError(
        path,
        None,
        "is written in a way that cannot be edited safely, so nothing was changed",
        "Write it as plain YAML lists without anchors or tags, or edit it by hand",
    )


def obstacles_in(polling: PollingFile) -> dict[Any, TieredError]:
    """The stock sources that have to stay where they are."""
    stock = [source for source in polling.sources if source not in polling.tiered]
    return {source: why for source in stock if (why := _obstacle(source))}


def _obstacle(source: Any) -> TieredError | None:
    """Why the tiered pollster would not read a source as the agent does."""
    if "sinks" in source.cfg:
        return TieredError(
            "has 'sinks', which the polling agent ignores",
            "Remove 'sinks' from it. If this file is also pipeline.yaml, split it in two first",
        )
    try:
        [wrapped] = decode_wrapped(Field([source.cfg]), source.interval)
    except TieredError as error:
        return TieredError(
            f"has what the plugin cannot read ({error.cause})",
            "Take that out, or leave this source to the stock agent",
        )
    if wrapped != as_wrapped(source):
        return TieredError("has meters that are not a list", "Put them in brackets")
    return None


def _wrap(stock: PollingFile, text: str, tick: int | None, earlier: set[int]) -> str:
    movable = {index: s for index, s in enumerate(stock.sources) if not _obstacle(s)}
    longest = math.gcd(*(source.interval for source in movable.values()))
    if tick and longest % tick:
        misfit = next(source for source in movable.values() if source.interval % tick)
        raise FileError(
            stock.path,
            None,
            f"the interval of source {misfit.name!r}, {misfit.interval} s, is not a multiple of "
            f"a {tick} s tick",
            f"Give a --tick that divides {longest}",
        )
    shortest = min(source.interval for source in movable.values())
    tick = tick or (math.gcd(longest, *earlier) if earlier else _default_tick(longest, shortest))
    outline = Outline(text)
    names = _free_names({str(source.name) for source in stock.sources})
    # To gather runs from both sides of a source that stays would lose their order for good.
    runs = groupby(range(len(stock.sources)), key=movable.__contains__)
    return outline.spliced(
        nest(outline, outline.root["sources"], list(run), next(names), tick)
        for moves, run in runs
        if moves
    )


def _default_tick(longest: int, shortest_interval: int) -> int:
    """Of the ticks that divide every interval, the nearest to a fifth of the shortest."""
    fitting = (
        longest // parts
        for parts in range(1, _MOST_TICKS + 1)
        if not longest % parts and (parts == 1 or longest // parts >= _SHORTEST_TICK)
    )
    return min(fitting, key=lambda tick: abs(math.log(tick * _TICKS / shortest_interval)))


def _free_names(taken: set[str]) -> Iterator[str]:
    names = ("tiered" if number == 1 else f"tiered_{number}" for number in count(1))
    return (name for name in names if name not in taken)


def _polled(polling: PollingFile) -> list[tuple[str, WrappedSource]]:
    return [(entry.name, entry.source) for entry in polling.entries()]


def _stock_under(path: Path, source: Any) -> list[Any]:
    listed = source.cfg.get(SOURCE_KEY)
    if not isinstance(listed, list) or not listed:
        raise FileError(
            path,
            None,
            f"source {source.name!r} has no list under '{SOURCE_KEY}' to put back",
            "Add one, or replace that source by hand",
        )
    if own := [meter for meter in source.meters if not meter.lstrip("!").startswith("tiered")]:
        raise FileError(
            path,
            None,
            f"source {source.name!r} also polls {', '.join(own)}, which would be lost",
            "Move that to a source of its own",
        )
    return listed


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
