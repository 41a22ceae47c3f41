"""An inventory: resources, how critical they are, and what they depend on."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import networkx as nx
from oslo_config import cfg

from analytics.profile_sources.answer import Answer, Dependency
from analytics.profile_sources.graph import graph_of
from analytics.profile_sources.inventory.forms import (
    Listing,
    is_uuid,
    read_csv,
    read_workbook,
    read_xml,
    read_yaml_inventory,
    tidy,
)
from analytics.profile_sources.source import Source, capped, literals, shown, some_of
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.files import FileError, decode, read_bytes

_LARGEST = 32 << 20
_BETWEEN_IDS = re.compile(r"[,;|\n]")
_YAML = re.compile(r"""^[\s{]{0,80}["']?resources["']? *:""", re.MULTILINE)
_NOTHING = ("", "-", "none", "n/a")


class InventorySource(Source):
    opts = (
        cfg.ListOpt(
            "paths",
            default=[],
            help="Inventories as YAML, XML, GraphML, CSV or xlsx. Together they form one graph.",
        ),
    )

    def fetch(self) -> Answer:
        listings = [_read(Path(path), self.flags) for path in self.required("paths")]
        dependencies = _dependencies(listings)
        graph = graph_of(dependencies)
        cycles = sorted(
            sorted(members)
            for members in nx.strongly_connected_components(graph)
            if any(graph.has_edge(node, node) or len(members) > 1 for node in members)
        )
        profiles = [each for listing in listings for each in _stated(listing)]
        profiles += _depended_on(graph, {node for members in cycles for node in members})
        warnings = [f"a dependency cycle joins {some_of(members)}" for members in cycles]
        warnings += [each for listing in listings for each in listing.misspellings()]
        if unlisted := set(graph) - {e.id for listing in listings for e in listing.entries}:
            warnings.append(f"depended on but not listed, so taken as ids: {some_of(unlisted)}")
        return Answer(tuple(profiles), dependencies, warnings=capped(warnings))


def _read(path: Path, flags: Collection[str]) -> Listing:
    listing = Listing(path, flags)
    data = read_bytes(path, _LARGEST)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        cause = "is an old or encrypted workbook"
        raise FileError(path, None, cause, "Save it as xlsx with no password, or as CSV")
    if data.startswith(b"PK\x03\x04"):
        read_workbook(data, listing)
    elif (text := decode(path, data)).lstrip().startswith("<"):
        read_xml(text, listing)
    elif path.suffix.lower() in (".yaml", ".yml", ".json") or _YAML.search(text):
        read_yaml_inventory(listing)
    else:
        read_csv(text, listing)
    return listing


def _dependencies(listings: Sequence[Listing]) -> tuple[Dependency, ...]:
    entries = [(listing.path, entry) for listing in listings for entry in listing.entries]
    alike: dict[str, set[str]] = defaultdict(set)
    for _, entry in entries:
        for label in filter(None, (entry.name, entry.id)):
            alike[_folded(label)].add(entry.id)
    ids = {entry.id for _, entry in entries}
    pairs = set()
    for path, entry in entries:
        for reference in (each for text in entry.depends_on for each in _split(text, alike)):
            meant = None if reference in ids else alike.get(_folded(reference))
            target, *others = sorted(meant or [reference])
            if others:
                cause = f"{shown(entry.id)} depends on {shown(reference)!r}, which names several"
                raise FileError(path, None, cause, f"Give an id: {some_of([target, *others])}")
            pairs.add((entry.id, target))
    return tuple(Dependency(*pair) for pair in sorted(pairs))


def _folded(text: str) -> str:
    """A name without regard to its case, or to how its accents are stored."""
    return unicodedata.normalize("NFKC", text).casefold()


def _split(text: str, known: Collection[str]) -> Iterator[str]:
    """The resources that a cell lists. A known name stays whole, even with a comma in it."""
    for part in [text] if _folded(text) in known else map(tidy, _BETWEEN_IDS.split(text)):
        if part and all(map(is_uuid, part.split())):
            yield from map(tidy, part.split())
        elif _folded(part) in known or part.lower() not in _NOTHING:
            yield part


def _stated(listing: Listing) -> Iterator[Profile]:
    holders = defaultdict(list)
    for entry in listing.entries:
        for stated in entry.flags.items():
            holders[stated].append(entry.id)
    for (flag, holds), ids in sorted(holders.items()):
        name = f"inventory {listing.path.name}: {'' if holds else 'not '}{flag}"
        yield Profile(name, Selector(resource=literals(ids)), {flag: holds})


def _depended_on(graph: "nx.DiGraph[str]", in_cycles: Collection[str]) -> Iterator[Profile]:
    places = defaultdict(list)
    for node in graph:
        if node in in_cycles:
            places["cycles"].append(node)
        elif graph.in_degree(node):
            places["inner nodes" if graph.out_degree(node) else "roots"].append(node)
    for place, ids in sorted(places.items()):
        selector = Selector(resource=literals(ids))
        yield Profile(f"inventory: {place}", selector, {"dependency_root": True})
