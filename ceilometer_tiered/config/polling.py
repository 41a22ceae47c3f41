"""polling.yaml, as the polling agent and the tiered pollsters read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from ceilometer.polling.manager import PollingSource
from oslo_config import cfg

from ceilometer_tiered.config.conf import load_yaml, read_text, refused
from ceilometer_tiered.core import Field, Scalar, TieredError
from ceilometer_tiered.core.policy import decode_globs
from ceilometer_tiered.files import FileError, require_plain_spaces

WRAPPERS = ("tiered.central", "tiered.compute", "tiered.ipmi")
SOURCE_KEY = "tiered"


@dataclass(frozen=True)
class WrappedSource:
    """A stock source, moved under a tiered one. Its interval is the default interval."""

    meters: tuple[str, ...]
    interval: int
    discovery: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    name: str = field(default="", compare=False)

    def selects(self, pollster: str) -> bool:
        return bool(PollingSource.is_supported(self.meters, pollster))


def decode_wrapped(entries: Field, tick: int) -> list[WrappedSource]:
    sources: list[WrappedSource] = []
    for entry in entries.items():
        entry.allow(("name", "meters", "interval", "discovery", "resources"))
        interval = entry["interval"]
        if isinstance(interval.value, str):
            # Ceilometer takes a quoted interval too.
            interval = Field(Scalar(interval.value), interval.location)
        sources.append(
            WrappedSource(
                decode_globs(entry["meters"]),
                interval.integer(1, default=tick),
                tuple(url.text() for url in entry["discovery"].items()),
                tuple(url.text() for url in entry["resources"].items()),
                str(entry["name"].value or f"{SOURCE_KEY}-{len(sources) + 1}"),
            )
        )
    if not sources:
        entries.fail(f"'{SOURCE_KEY}' lists no source", "Add one with meters and interval")
    return sources


def is_tiered(source: Any) -> bool:
    """Whether a source names the plugin. '*' alone does not, so installing changes nothing."""
    return SOURCE_KEY in source.cfg or any(m.startswith("tiered.") for m in source.meters)


NAMESPACES = tuple(wrapper.partition(".")[2] for wrapper in WRAPPERS)


@dataclass(frozen=True)
class PollingEntry:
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
        return [source for source in self.sources if is_tiered(source)]

    def entries(self) -> list[PollingEntry]:
        """Every stock source, wrapped or not. Raises if a tiered source is malformed."""
        return [entry for source in self.sources for entry in self.entries_of(source)]

    def entries_of(self, source: Any) -> list[PollingEntry]:
        if not is_tiered(source):
            return [PollingEntry(str(source.name), as_wrapped(source))]
        listed = Field(source.cfg)[SOURCE_KEY]
        try:
            wrapped = decode_wrapped(listed, source.interval)
            _require_only_wrappers(source)
        except TieredError as error:
            cause = f"source {source.name!r} is malformed: {error.cause}"
            raise FileError(self.path, None, cause, error.remedy) from None
        return [
            PollingEntry(str(item["name"].value or source.name), each, source.interval)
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
        require_plain_spaces(path, text)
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
