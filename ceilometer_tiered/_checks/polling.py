"""polling.yaml, as the polling agent and the tiered pollsters read it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ceilometer.polling.manager import PollingSource
from oslo_config import cfg
from stevedore import driver

from ceilometer_tiered._agent.wiring import (
    SOURCE_KEY,
    WRAPPERS,
    WrappedSource,
    _is_tiered,
    decode_wrapped,
)
from ceilometer_tiered._checks.findings import Finding, Severity, describe, finding_of, listing
from ceilometer_tiered._checks.node import load_yaml, read_text, refused, require_options
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.fields import Field
from ceilometer_tiered._files.text import FileError

NAMESPACES = tuple(wrapper.partition(".")[2] for wrapper in WRAPPERS)
REINSTALL = "Install ceilometer-tiered again, with the Python that runs Ceilometer"


@dataclass(frozen=True)
class Entry:
    """A stock source. If it is under a tiered source, it has that one's tick."""

    name: str
    source: WrappedSource
    tick: int | None = None


@dataclass(frozen=True)
class PollingFile:
    path: Path
    document: dict[str, Any]
    sources: tuple[Any, ...]

    @property
    def tiered(self) -> list[Any]:
        return [source for source in self.sources if _is_tiered(source)]

    def entries(self) -> list[Entry]:
        """Every stock source, wrapped or not. Raises if a tiered source is malformed."""
        return [entry for source in self.sources for entry in self.entries_of(source)]

    def entries_of(self, source: Any) -> list[Entry]:
        if not _is_tiered(source):
            return [Entry(str(source.name), as_wrapped(source))]
        listed = Field(source.cfg)[SOURCE_KEY]
        try:
            wrapped = decode_wrapped(listed, source.interval)
            _require_only_wrappers(source)
        except TieredError as error:
            cause = f"source {source.name!r} is malformed: {error.cause}"
            raise FileError(self.path, None, cause, error.remedy) from None
        return [
            Entry(str(item["name"].value or source.name), each, source.interval)
            for item, each in zip(listed.items(), wrapped, strict=True)
        ]


def parse_polling(path: Path, text: str) -> PollingFile:
    document = load_yaml(path, text)
    sources, what = [], "this file"
    try:
        for number, definition in enumerate(document["sources"], 1):
            what = f"source number {number}"
            sources.append(PollingSource(definition))
    except Exception as error:
        shape = "List 'sources', each with a name, an interval and meters"
        raise refused(path, error, shape, what) from None
    return PollingFile(path, document, tuple(sources))


def as_wrapped(source: Any) -> WrappedSource:
    return WrappedSource(
        tuple(source.meters), source.interval, tuple(source.discovery), tuple(source.resources)
    )


def stock_pollsters(conf: cfg.ConfigOpts, namespaces: Sequence[str] = NAMESPACES) -> set[str]:
    """The names of what is installed. None is loaded, since some connect as they load."""
    groups = [f"ceilometer.poll.{namespace}" for namespace in namespaces]
    names = {each.name for group in groups for each in metadata.entry_points(group=group)}
    for folder in conf.pollsters_definitions_dirs or ():
        for path in sorted(Path(folder).glob("*.yaml")):
            names |= _dynamic_pollsters(path, set(namespaces))
    return names - set(WRAPPERS)


def require_pollster(conf: cfg.ConfigOpts, namespace: str) -> None:
    require_options(conf)
    for group, name in (("poll", f"tiered.{namespace}"), ("discover", "tiered_tick")):
        try:
            driver.DriverManager(f"ceilometer.{group}.{namespace}", name).driver(conf)
        except Exception as error:
            raise TieredError(
                f"{name} does not load, so the {namespace} agent would poll no wrapped meter: "
                f"{describe(error)}",
                f"{REINSTALL}, or run 'tierctl disable'",
            ) from None


def check_polling(
    conf: cfg.ConfigOpts, polling: PollingFile, namespaces: Sequence[str]
) -> Iterator[Finding]:
    """What would keep one agent, with these namespaces, from polling the wrapped meters."""
    for source in polling.tiered:
        try:
            entries = polling.entries_of(source)
            named = [each for each in namespaces if source.support_meter(f"tiered.{each}")]
            for namespace in named:
                require_pollster(conf, namespace)
            orphans = set() if named else stock_pollsters(conf, namespaces)
        except TieredError as error:
            yield finding_of(error)
            continue
        if lost := [name for name in orphans if any(e.source.selects(name) for e in entries)]:
            yield Finding(
                Severity.ERROR,
                f"{polling.path}: source {source.name!r} names no tiered pollster of the "
                f"{' and '.join(namespaces)} agent, so nothing polls {listing(lost)}",
                'Set its meters to ["tiered.*"]',
            )


def _require_only_wrappers(source: Any) -> None:
    for key in ("discovery", "resources"):
        if source.cfg.get(key):
            raise TieredError(f"it has {key!r}", f"Move that to a source under '{SOURCE_KEY}'")
    if not any(map(source.support_meter, WRAPPERS)):
        raise TieredError("its meters name no tiered pollster", 'Set them to ["tiered.*"]')


def _dynamic_pollsters(path: Path, namespaces: set[str]) -> set[str]:
    names = set()
    definitions = load_yaml(path, read_text(path))
    try:
        for definition in definitions:
            wanted = definition.get("namespaces", ["central"])
            if namespaces & set(wanted if isinstance(wanted, list) else [wanted]):
                names.add(str(definition["name"]))
    except (AttributeError, KeyError, TypeError) as error:
        raise refused(path, error, "List pollsters, each with a name") from None
    return names
