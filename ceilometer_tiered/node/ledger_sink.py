"""The usage ledger's source and sink, in pipeline.yaml and event_pipeline.yaml."""

import json
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import oslo_messaging
import yaml
from oslo_config import cfg

from ceilometer_tiered.config.conf import load_yaml
from ceilometer_tiered.config.pipeline import scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery.bus import USAGE_TOPIC
from ceilometer_tiered.node.outline import Node, Outline, Splice
from ceilometer_tiered.node.polling_file import unsafe

_NAME = "tiered_usage"
# Only with a large [oslo_messaging_notifications] retry does a publisher wait for its broker.
PATIENT_RETRY = "1000000"

# For event_pipeline.yaml.
EVENTS = (
    "compute.instance.*",
    "volume.*",
    "snapshot.*",
    "backup.*",
    "share.*",
    "image.*",
    "floatingip.*",
    "octavia.loadbalancer.*",
)
DEFINITIONS = Path(__file__).with_name("event_definitions.yaml")

_INSTANCE_SIZES = ("vcpus", "memory", "disk.root.size", "disk.ephemeral.size")
# Stock polls both, and power.state while an instance is stopped too.
_CARRIERS = ("cpu", "power.state")
_HEADING = "# Added by ceilometer-tiered, for the usage ledger.\n"


def feeds_ledger(url: str) -> bool:
    return scheme_of(url) == "notifier" and url_option(url, "topic").startswith(USAGE_TOPIC)


def url_option(url: str, name: str) -> str:
    return parse_qs(url.partition("?")[2]).get(name, [""])[-1]


def ledger_bus(conf: cfg.ConfigOpts, bus: str) -> str:
    """The transport URL of the ledger's queue. Ceilometer's own is taken as it is."""
    if not bus:
        notifier = oslo_messaging.get_notification_transport(conf)
        return str(conf.oslo_messaging_notifications.transport_url or notifier.conf.transport_url)
    if scheme_of(bus) != "rabbit":
        raise TieredError(
            "the ledger's bus is not RabbitMQ", "Write it like rabbit://user:password@host/usage"
        )
    if url_option(bus, "amqp_durable_queues"):
        return bus
    return f"{bus}{'&' if '?' in bus else '?'}amqp_durable_queues=true"


def ledger_publisher(conf: cfg.ConfigOpts, bus: str) -> str:
    address = f"{ledger_bus(conf, bus).removeprefix('rabbit://')}&" if bus else "?"
    return f"notifier://{address}topic={USAGE_TOPIC}"


def with_ledger(path: Path, text: str, key: str, names: Sequence[str], url: str = "") -> str:
    """With these `meters` or `events` sent to the ledger, by a sink that it has or one to `url`."""
    document = _document(path, text)
    ledgers = _ledger_sinks(document)
    steps: list[tuple[tuple[str | int, ...], object]] = []
    if not ledgers:
        ledgers = [_NAME]
        steps.append((("sinks",), {"name": _NAME, "publishers": [url]}))
    sources = [each for each in document["sources"] if set(each["sinks"]) & set(ledgers)]
    listed = {name for each in sources for name in each[key]}
    if missing := [name for name in dict.fromkeys(names) if not listed & {name, "*"}]:
        # A source that feeds other sinks too would send them these twice.
        own = next((each for each in sources if each["name"] == _NAME), None)
        if own:
            steps += [(("sources", document["sources"].index(own), key), each) for each in missing]
        else:
            steps.append((("sources",), {"name": _NAME, key: missing, "sinks": ledgers[:1]}))
    for place, item in steps:
        _at(document, place).append(item)
        text = _edited(text, place, lambda outline, node: _appending(outline, node, item))  # noqa: B023
    return _verified(path, text, document)


def without_ledger(path: Path, text: str) -> str:
    document = _document(path, text)

    def remove(*place: str | int, where: Callable[[Any], bool]) -> None:
        nonlocal text
        items = _at(document, place)
        for index in reversed([n for n, each in enumerate(items) if where(each)]):
            del items[index]
            text = _edited(text, place, lambda outline, node: _removing(outline, node, index))  # noqa: B023

    gone = {s["name"] for s in document["sinks"] if all(map(feeds_ledger, s["publishers"]))}
    remove("sinks", where=lambda sink: sink["name"] in gone)
    remove("sources", where=lambda source: set(source["sinks"]) <= gone)
    for number in range(len(document["sinks"])):
        remove("sinks", number, "publishers", where=feeds_ledger)
    for number in range(len(document["sources"])):
        remove("sources", number, "sinks", where=gone.__contains__)
    return _verified(path, text, document)


def _document(path: Path, text: str) -> Any:
    document = load_yaml(path, text)
    try:
        _ledger_sinks(document)
        if all(isinstance(source["sinks"], list) for source in document["sources"]):
            return document
    except (AttributeError, KeyError, TypeError):
        pass
    raise unsafe(path)


def _ledger_sinks(document: Any) -> list[str]:
    return [
        sink["name"] for sink in document["sinks"] if any(map(feeds_ledger, sink["publishers"]))
    ]


def _at(document: Any, place: Sequence[str | int]) -> Any:
    return _at(document[place[0]], place[1:]) if place else document


def _verified(path: Path, text: str, wanted: Any) -> str:
    try:
        if yaml.safe_load(text) == wanted:
            return text
    except yaml.YAMLError:
        pass
    raise unsafe(path)


def _edited(text: str, place: Sequence[str | int], edit: Callable[[Outline, Node], Splice]) -> str:
    outline = Outline(text)
    node = outline.root
    for part in place:
        node = node[part] if isinstance(part, str) else node.children[part].resolved
    return outline.spliced([edit(outline, node)])


def _appending(outline: Outline, items: Node, item: object) -> Splice:
    last = items.children[-1]
    if items.is_flow:
        return Splice(last.end, last.end, f", {json.dumps(item)}")
    indent = outline.newline + " " * outline.column(outline.dash_of(last))
    lines = yaml.safe_dump([item], sort_keys=False, width=float("inf")).splitlines()
    end = _end_of_line(outline, last.end)
    return Splice(end, end, "".join(indent + line for line in lines))


def _removing(outline: Outline, items: Node, index: int) -> Splice:
    item = items.children[index]
    if not items.is_flow:
        before = _end_of_line(
            outline, outline.line_start(outline.dash_of(item)) - len(outline.newline)
        )
        return Splice(before, _end_of_line(outline, item.end), "")
    if index:
        return Splice(items.children[index - 1].end, item.end, "")
    return Splice(item.start, items.children[1].start if items.children[1:] else item.end, "")


def _end_of_line(outline: Outline, position: int) -> int:
    """Before the line break."""
    return position + len(outline.text[position : outline.line_end(position)].rstrip("\r\n"))


def meters_for(charged: Sequence[str]) -> list[str]:
    """These meters, and for an instance's sizes those whose polls have them as metadata."""
    has_sizes = any(fnmatchcase(size, glob) for size in _INSTANCE_SIZES for glob in charged)
    carriers = [c for c in _CARRIERS if has_sizes and not any(fnmatchcase(c, g) for g in charged)]
    return [*charged, *carriers]


def with_definitions(path: Path, text: str) -> str:
    """The text of event_definitions.yaml, with what it lacks. A site's own traits stay."""
    given, added = load_yaml(path, text) or [], []
    if not isinstance(given, list) or not all(map(_is_definition, given)):
        raise TieredError(f"{path} is not a list of event definitions", "Mend it, or remove it")
    for definition in yaml.safe_load(DEFINITIONS.read_text()):
        for pattern in definition["event_type"]:
            own = _traits_of(pattern.replace("*", "end"), given)
            if not own.keys() >= definition["traits"].keys():
                added.append({"event_type": pattern, "traits": definition["traits"] | own})
    if not added:
        return text
    # One at a time, so that PyYAML writes no anchors for the traits that they share.
    blocks = (yaml.safe_dump([each], sort_keys=False) for each in added)
    appended = text.removesuffix("\n") + "\n" + _HEADING + "".join(blocks)
    try:
        if yaml.safe_load(appended) == [*given, *added]:
            return appended
    except yaml.YAMLError:
        pass
    # Its list is indented, or in brackets.
    return yaml.safe_dump([*given, *added], sort_keys=False)


def without_definitions(path: Path, text: str) -> str:
    """The text as it was, unless something has been added after ours."""
    earlier = text.partition(_HEADING)[0]
    return earlier if earlier != text and with_definitions(path, earlier) == text else text


def _is_definition(each: Any) -> bool:
    return isinstance(each, dict) and "event_type" in each and isinstance(each.get("traits"), dict)


def _traits_of(event_type: str, definitions: Sequence[Any]) -> dict[str, Any]:
    for definition in reversed(definitions):
        patterns = definition["event_type"]
        patterns = [patterns] if isinstance(patterns, str) else patterns
        if any(fnmatchcase(event_type, each) for each in patterns):
            return dict(definition["traits"])
    return {}
