"""Inventories kept as YAML, XML and GraphML."""

import re
import warnings
from xml.etree.ElementTree import Element, ParseError, tostring

import networkx as nx
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from analytics.profile_sources.inventory.entry import DEPENDS_ON, ID, Listing
from analytics.profile_sources.text import shown
from ceilometer_tiered.core import Field
from ceilometer_tiered.files import FileError, read_yaml

_MOST_TAGS = 2_000_000
_DRAWN_NODE = re.compile(r"n\d+(?:::n\d+)*")


def read_yaml_inventory(listing: Listing) -> None:
    def interpret(document: Field) -> None:
        document.require_format(1).allow(("format", "resources"))
        if not document["resources"]:
            document.fail("'resources' is missing", "Add it, as a list")
        for resource in document["resources"].items():
            resource.allow(listing.keys)[ID].text()
            pairs = [
                (key, each.text(""))
                for key, value in resource.entries()
                for each in (value.one_or_more() if key == DEPENDS_ON else [value])
            ]
            try:
                listing.add(pairs, None)
            except FileError as error:
                resource.fail(error.cause.removeprefix(f"{listing.path}: "), error.remedy)

    read_yaml(listing.path, interpret)


def read_xml(text: str, listing: Listing) -> None:
    # Counted in the text, as an element takes a hundred times the room of its tag.
    if text.count("<") > _MOST_TAGS:
        raise FileError(listing.path, None, f"has over {_MOST_TAGS:,} tags", "Split it")
    root = _parse(text, listing)
    if _tag(root) == "graphml":
        return _read_graphml(root, listing)
    resources = [each for each in root.iter() if _tag(each) == "resource"]
    if _tag(root) != "inventory" or (len(root) and not resources):
        cause = "is not an <inventory> of <resource> elements, nor GraphML"
        raise FileError(listing.path, None, cause, 'Write <inventory><resource id="..."/>...')
    for number, resource in enumerate(resources, 1):
        place = f"in resource {number}, "
        pairs = list(resource.attrib.items())
        for child in resource:
            known = listing.key_of(_tag(child))
            if known and (len(child) or child.attrib or _tag(child) == "resource"):
                cause = f"{place}<{_tag(child)}> holds more than text"
                remedy = "List resources side by side, each with <depends_on>ID</depends_on>"
                raise FileError(listing.path, None, cause, remedy)
            pairs.append((_tag(child), child.text or ""))
        if not any(listing.key_of(key) == ID and value.strip() for key, value in pairs):
            raise FileError(listing.path, None, f"resource {number} has no id", "Add its id")
        listing.add(pairs, None, place)
    return None


def _parse(text: str, listing: Listing) -> Element:
    try:
        # Parsed as text, since editors change a file's encoding and leave its declaration.
        root: Element = fromstring(text.lstrip())
    except DefusedXmlException:
        cause = "declares an entity, which could read other files or fill the memory"
        raise FileError(listing.path, None, cause, "Remove its DOCTYPE") from None
    except ParseError as error:
        cause = f"not valid XML: {str(error).partition(':')[0]}"
        raise FileError(listing.path, error.position[0], cause, "Mend that line") from None
    return root


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _read_graphml(root: Element, listing: Listing) -> None:
    if sum(_tag(each) == "graph" for each in root) != 1:
        raise FileError(listing.path, None, "does not hold just one graph", "Give each a file")
    try:
        with warnings.catch_warnings(action="ignore"):
            # NetworkX's parser obeys entities, so it gets only what has been through ours.
            graph = nx.parse_graphml(tostring(root, "unicode"))
    except (nx.NetworkXError, ValueError, LookupError, AttributeError, RecursionError) as error:
        cause = f"not valid GraphML: {shown(str(error))}"
        raise FileError(listing.path, None, cause, "Export it again") from None
    if graph.number_of_edges() and not graph.is_directed():
        cause = "its edges have no direction, so nothing says who depends on whom"
        raise FileError(listing.path, None, cause, 'Set edgedefault="directed"')
    if any(_tag(each) == "node" and each.get("id") not in graph for each in root.iter()):
        raise FileError(listing.path, None, "has a graph inside a node", "Flatten it")
    described = {node: graph.graph["node_default"] | data for node, data in graph.nodes(data=True)}
    ids = {node: _node_id(node, data, listing) for node, data in described.items()}
    for node, data in described.items():
        pairs = [(str(key), str(value)) for key, value in data.items()]
        pairs += [(ID, ids[node]), *((DEPENDS_ON, ids[other]) for other in graph[node])]
        listing.add(pairs, None, f"in node {shown(node)!r}, ")


def _node_id(node: str, data: dict[str, object], listing: Listing) -> str:
    given = [str(value) for key, value in data.items() if listing.key_of(str(key)) == ID and value]
    # Drawing tools number their nodes, and keep what was typed as the label.
    drawn = data.get("label") if _DRAWN_NODE.fullmatch(node) else None
    return given[0] if given else str(drawn or node)
