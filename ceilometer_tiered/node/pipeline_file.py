"""pipeline.yaml with its Gnocchi publishers wrapped and without, checked against the original."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import yaml

from ceilometer_tiered.config.pipeline import SinkPublisher, parse_pipeline, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.outline import Node, Outline, Splice
from ceilometer_tiered.node.polling_file import unsafe
from ceilometer_tiered.sink import SCHEME, Sink, format_sink

_WRAPPER = re.compile(rf"{SCHEME}:.*?[?&]to=", re.DOTALL)
_BLOCK_HEAD = re.compile(r"[|>][^\r\n]*\s+")
# Some URLs need quotes once wrapped. This tag changes nothing, and marks the quotes as ours.
_OUR_QUOTES = "!!str "


def enable_pipeline(path: Path, text: str) -> str:
    """Other publishers get stock's samples as they are, so they need no wrapping."""
    wanted = [
        replace(each, url=format_sink(Sink(each.url))) if _is_gnocchi(each.url) else each
        for each in parse_pipeline(path, text)
    ]
    for publisher in wanted:
        publisher.sink()
    edited = _edit(text, _wrap)
    _require_same(path, edited, wanted)
    if disable_pipeline(path, edited) != disable_pipeline(path, text):
        raise unsafe(path)
    return edited


def disable_pipeline(path: Path, text: str) -> str:
    wanted = []
    for publisher in parse_pipeline(path, text):
        # Not parse_sink, so that a mistake in our own options never stands in the way.
        wrapper = _WRAPPER.match(publisher.url)
        if publisher.wrapped and not wrapper:
            raise publisher.fault("wraps nothing", "Put the stock publisher in its place")
        wanted.append(
            replace(publisher, url=publisher.url[wrapper.end() :]) if wrapper else publisher
        )
    edited = _edit(text, _unwrap)
    _require_same(path, edited, wanted)
    return edited


def _is_gnocchi(url: str) -> bool:
    return scheme_of(url) == "gnocchi"


def _require_same(path: Path, edited: str, wanted: list[SinkPublisher]) -> None:
    def meaning(publishers: list[SinkPublisher]) -> list[SinkPublisher]:
        return [replace(each, url=re.sub(r"://$", ":", each.url)) for each in publishers]

    try:
        if meaning(parse_pipeline(path, edited)) == meaning(wanted):
            return
    except TieredError:
        pass
    raise unsafe(path)


def _edit(text: str, change: Callable[[Outline, Node], Splice | None]) -> str:
    outline = Outline(text)
    # A set, because aliases may lead to one URL several times.
    urls = {
        url.resolved
        for sink in outline.root["sinks"].children
        for url in sink["publishers"].children
    }
    return outline.spliced(filter(None, (change(outline, url) for url in urls)))


def _wrap(outline: Outline, url: Node) -> Splice | None:
    value = url.event.value
    if not _is_gnocchi(value):
        return None
    start, written = _scalar_of(outline, url)
    style = url.event.style or ""
    block_head = _BLOCK_HEAD.match(written)
    opening = block_head.end() if block_head else len(style)
    bare = "://" not in value
    if bare:
        # 'name:' is a URL, and unlike 'name://' it shows that there was only a name.
        written = written.replace(value, f"{value}:", 1)
    written = written[:opening] + format_sink(Sink("")) + written[opening:]
    if not style and (url.in_flow or bare):
        written = _OUR_QUOTES + "'" + written.replace("'", "''") + "'"
    return Splice(start, url.end, written)


def _unwrap(outline: Outline, url: Node) -> Splice | None:
    wrapper = _WRAPPER.match(url.event.value)
    if not wrapper:
        return None
    start, written = _scalar_of(outline, url)
    written = _WRAPPER.sub("", written, count=1)
    inner = url.event.value[wrapper.end() :]
    if "://" not in inner:
        written = written.replace(inner, inner.removesuffix(":"), 1)
    if url.event.style == "'" and outline.text.endswith(_OUR_QUOTES, 0, start):
        plain = written[1:-1].replace("''", "'")
        # The URL may have been edited since, into one that needs its quotes.
        if not (url.in_flow and re.search(r"[,?\[\]{}]", plain)):
            written = plain
        start -= len(_OUR_QUOTES)
    return Splice(start, url.end, written)


def _scalar_of(outline: Outline, url: Node) -> tuple[int, str]:
    """Where a scalar starts, after any anchor, and how it is written."""
    tokens = outline.tokens(yaml.ScalarToken, url.start, url.end)
    start = tokens[0].start_mark.index
    return start, outline.text[start : url.end]
