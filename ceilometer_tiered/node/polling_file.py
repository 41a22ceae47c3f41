"""polling.yaml with the plugin and without, each checked against what the original polls."""

import math
from collections.abc import Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any

from ceilometer_tiered.config import (
    SOURCE_KEY,
    PollingFile,
    WrappedSource,
    as_wrapped,
    decode_wrapped,
    load_yaml,
    parse_polling,
)
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.files import FileError
from ceilometer_tiered.node.nesting import nest, unnest
from ceilometer_tiered.node.outline import Outline

_TICKS, _MOST_TICKS = 5, 10
_SHORTEST_TICK = 5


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
