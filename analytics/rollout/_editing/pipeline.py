"""pipeline.yaml with its publishers wrapped and without, each checked against the original."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import yaml

from analytics.rollout._editing.ledger import feeds_ledger
from analytics.rollout._editing.outline import Node, Outline, Splice
from analytics.rollout._editing.polling import unsafe
from ceilometer_tiered.config import SinkPublisher, completed, parse_pipeline, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.sink import SCHEME, Sink, format_sink
from ceilometer_tiered.files import FileError

# A push gateway takes no timestamps, so restored points would overwrite the newest.
NEVER_RESTORED = "prometheus"

_WRAPPER = re.compile(rf"{SCHEME}:.*?[?&]to=", re.DOTALL)
_BLOCK_HEAD = re.compile(r"[|>][^\r\n]*\s+")
# Some URLs need quotes once wrapped. This tag changes nothing, and marks the quotes as ours.
_OUR_QUOTES = "!!str "


def enable_pipeline(path: Path, text: str, fill: bool = False) -> str:
    """With `fill`, the Gnocchi publishers are also told that Gnocchi has the add-on."""
    before = parse_pipeline(path, text)
    wanted = [each if each.wrapped else replace(each, url=_wrapped(each.url)) for each in before]
    wanted = [replace(each, url=_unrestored(each.url)) for each in wanted]
    edited = _edit(_edit(text, _wrap), _never_restore)
    if fill:
        wanted = [replace(each, url=_filling(each.url)) for each in wanted]
        edited = _edit(edited, _fill)
    for publisher in wanted:
        publisher.sink()
    if fill and not any(publisher.sink().fill for publisher in wanted):
        raise FileError(path, None, "has no gnocchi:// publisher", "Leave --gnocchi-add-on out")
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


def _wrapped(url: str) -> str:
    if feeds_ledger(url):
        return url
    return format_sink(Sink(url, sparse=("*",) if scheme_of(url) == NEVER_RESTORED else ()))


def _unrestored(url: str) -> str:
    """The URL, or its text as it is written, with sparse=* if it wraps a push gateway."""
    wrapper = _WRAPPER.search(url)
    if (
        not wrapper
        or scheme_of(url[wrapper.end() :]) != NEVER_RESTORED
        or "sparse=*&" in wrapper[0]
    ):
        return url
    return f"{url[: wrapper.end()].removesuffix('to=')}sparse=*&to={url[wrapper.end() :]}"


def _filling(url: str) -> str:
    """The URL, or its text as it is written, with fill=true if it wraps Gnocchi."""
    wrapper = _WRAPPER.search(url)
    if not wrapper or scheme_of(url[wrapper.end() :]) != "gnocchi":
        return url
    options = re.sub(r"(?<=[?&])fill=[^&]*&", "", wrapper[0]).removesuffix("to=")
    return f"{url[: wrapper.start()]}{options}fill=true&to={url[wrapper.end() :]}"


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
    if scheme_of(value) == SCHEME or feeds_ledger(value):
        return None
    start, written = _scalar_of(outline, url)
    style = url.event.style or ""
    block_head = _BLOCK_HEAD.match(written)
    opening = block_head.end() if block_head else len(style)
    prefix = _wrapped(completed(value)).removesuffix(completed(value))
    bare = "://" not in value
    if bare:
        # 'name:' is a URL, and unlike 'name://' it shows that there was only a name.
        written = written.replace(value, f"{value}:", 1)
    written = written[:opening] + prefix + written[opening:]
    if not style and (url.in_flow or bare):
        written = _OUR_QUOTES + "'" + written.replace("'", "''") + "'"
    return Splice(start, url.end, written)


def _fill(outline: Outline, url: Node) -> Splice:
    start, written = _scalar_of(outline, url)
    return Splice(start, url.end, _filling(written))


def _never_restore(outline: Outline, url: Node) -> Splice:
    start, written = _scalar_of(outline, url)
    return Splice(start, url.end, _unrestored(written))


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
