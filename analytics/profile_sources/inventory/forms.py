"""The resources of an inventory, from CSV, a workbook, YAML, XML or GraphML."""

import difflib
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, tostring

import networkx as nx
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from analytics.common.workbook import open_workbook
from analytics.history.files.delimited import rows_of, styles_of
from analytics.profile_sources.source import shown
from ceilometer_tiered.core import TRUTH, Field
from ceilometer_tiered.core.policy import INDEPENDENT
from ceilometer_tiered.files import FileError, read_yaml, unfenced

ID = "id"
NAME = "name"
DEPENDS_ON = "depends_on"
CRITICALITY = "criticality"

_SYNONYMS = {"resourceid": ID, "resource": ID, "uuid": ID, "dependencies": DEPENDS_ON}
# People also tick a spreadsheet's cells.
_TRUTH = TRUTH | {"y": True, "x": True, "n": False, "-": False}
_LEVELS = {"critical": True, "high": True, "medium": False, "normal": False, "low": False}
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))

_MOST_TAGS = 2_000_000
_DRAWN_NODE = re.compile(r"n\d+(?:::n\d+)*")

_Row = tuple[int, Sequence[str]]

_ROWS_BEFORE_HEADER = 50
_LARGEST_UNPACKED = 64 << 20
_MARK = "\0"


@dataclass
class InventoryEntry:
    id: str = ""
    name: str = ""
    flags: dict[str, bool] = field(default_factory=dict)
    depends_on: list[str] = field(default_factory=list)


def tidy(text: str) -> str:
    """A cell's text, trimmed, with a UUID in lower case as OpenStack writes it."""
    text = text.translate(_INVISIBLE).strip()
    return text.lower() if is_uuid(text) else text


def is_uuid(text: str) -> bool:
    return bool(_UUID.fullmatch(text))


class Listing:
    """The entries of one file, as its reader finds them."""

    def __init__(self, path: Path, flags: Collection[str]) -> None:
        self.path = path
        self.keys = (ID, NAME, DEPENDS_ON, CRITICALITY, *flags)
        self.entries: list[InventoryEntry] = []
        self._spellings = _SYNONYMS | {_squeezed(key): key for key in self.keys}
        self._ignored: set[str] = set()

    def key_of(self, heading: str) -> str | None:
        """The key that a heading means, in any case and spacing."""
        return self._spellings.get(_squeezed(heading))

    def add(self, pairs: Iterable[tuple[str, str]], line: int | None, place: str = "") -> None:
        """Add a resource. Headings that mean nothing here, such as an owner, are passed over."""
        entry = InventoryEntry()
        for heading, raw in pairs:
            key, text = self.key_of(heading), tidy(raw)
            if key is None:
                self._ignored.add(heading)
            elif not text:
                continue
            elif key == ID:
                if not text.isprintable() or entry.id not in ("", text):
                    cause = f"{place}{shown(text)!r} is not the one id of a resource"
                    raise FileError(self.path, line, cause, "Give one id, on one line")
                entry.id = text
            elif key == NAME:
                entry.name = text
            elif key == DEPENDS_ON:
                entry.depends_on.append(text)
            else:
                flag, words = ("critical", _LEVELS) if key == CRITICALITY else (key, _TRUTH)
                if text.lower() not in words:
                    cause = f"{place}{key} cannot be {shown(text)!r}"
                    choices = ", ".join(_LEVELS) if key == CRITICALITY else "yes, no"
                    raise FileError(self.path, line, cause, f"Use one of: {choices}")
                # For every other flag, no is what holds anyway.
                if (holds := words[text.lower()]) or flag == INDEPENDENT:
                    entry.flags[flag] = holds
        if entry.id:
            self.entries.append(entry)
        elif entry.flags or entry.depends_on:
            raise FileError(self.path, line, f"{place}a resource has no id", "Add its id")

    def misspellings(self) -> list[str]:
        return [
            f"{self.path}: {shown(heading)!r} is ignored; did you mean {self._spellings[close]!r}?"
            for heading in sorted(self._ignored)
            for close in difflib.get_close_matches(_squeezed(heading), self._spellings, 1, 0.8)
        ]


def _squeezed(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).lower()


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


def read_csv(text: str, listing: Listing) -> None:
    data = unfenced(text).encode()
    found = (
        (style, above, cells)
        for style, top in styles_of(data)
        for above, cells in enumerate(top[:_ROWS_BEFORE_HEADER])
        if _is_header(cells, listing)
    )
    if not (first := next(found, None)):
        raise _no_header(listing)
    style, above, header = first

    def may_run_on(cells: list[str]) -> bool:
        """Free text may run over lines, but not with what looks like a row in it."""
        return len(header) <= 2 or all(
            cell.partition("\n")[2].count(style.separator) < len(header) - 1
            for name, cell in zip(header, cells, strict=False)
            if listing.key_of(name) != DEPENDS_ON
        )

    body = style.tidied(data).decode().split("\n", above + 1)[-1]
    rows = rows_of(listing.path, body, style.separator, above + 1, may_run_on)
    _read_table(chain([(above + 1, header)], rows), listing, "", style.separator)
    _require_entries(listing)


def read_workbook(data: bytes, listing: Listing) -> None:
    """Read every sheet that has a header."""
    values, formulas = _load(data, listing, formulas=False), _load(data, listing, formulas=True)
    headed = False
    for sheet in values.worksheets:
        rows = _sheet_rows(sheet, formulas[sheet.title])
        for start, (_, cells) in enumerate(rows[:_ROWS_BEFORE_HEADER]):
            if _is_header(cells, listing):
                _read_table(iter(rows[start:]), listing, f"in sheet {sheet.title!r}, ")
                headed = True
                break
    if not headed:
        raise _no_header(listing)
    _require_entries(listing)


def _is_header(cells: Iterable[str], listing: Listing) -> bool:
    keys = set(map(listing.key_of, cells))
    return ID in keys and bool(keys - {ID, NAME, None})


def _no_header(listing: Listing) -> FileError:
    remedy = "Add a row that names the columns id, and criticality or depends_on"
    return FileError(listing.path, None, "has no header", remedy)


def _require_entries(listing: Listing) -> None:
    if not listing.entries:
        raise FileError(listing.path, None, "lists no resources", "Add a row for each")


def _read_table(rows: Iterator[_Row], listing: Listing, place: str, separator: str = "") -> None:
    _, header = next(rows)
    keys = list(map(listing.key_of, header))
    for line, cells in rows:
        if not any(map(tidy, cells)) or cells[0].lstrip().startswith("# "):
            continue
        if _is_header(cells, listing):
            # Joined exports repeat their header, not always in one order.
            header, keys = cells, list(map(listing.key_of, cells))
            continue
        if separator and any(map(tidy, cells[len(header) :])):
            cause = f"the header has {len(header)} cells, but this row has {len(cells)}"
            raise FileError(listing.path, line, cause, f"Quote any cell that holds {separator!r}")
        for key, cell in zip(keys, cells, strict=False):
            if key and key != NAME and cell.startswith(_MARK):
                cause = f"{place}{key} holds {cell[1:]}"
                remedy = "Open the workbook in a spreadsheet, mend the cell and save it"
                raise FileError(listing.path, line, cause, remedy)
        listing.add(zip(header, cells, strict=False), line, place)


def _load(data: bytes, listing: Listing, formulas: bool) -> Any:
    with open_workbook(listing.path, data, _LARGEST_UNPACKED, formulas=formulas) as book:
        return book


def _sheet_rows(sheet: Any, formulas: Any) -> list[_Row]:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    # The public iterators make up every empty cell, and one styled cell can be a million rows down.
    for (row, column), cell in sheet._cells.items():
        if text := _cell_text(cell, formulas.cell(row, column)):
            rows[row][column] = text
    for merged in sheet.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in range(merged.min_row, merged.max_row + 1):
                rows[row][merged.min_col] = text
    # One stray cell far to the right must not make every row that long.
    used = sorted({1, *(column for cells in rows.values() for column in cells)})
    return [
        (number, [cells.get(column, "") for column in used])
        for number, cells in sorted(rows.items())
    ]


def _cell_text(cell: Any, written: Any) -> str:
    """A cell's text. One with no value to trust starts with a mark that no text can hold."""
    if cell.data_type == "e":
        return f"{_MARK}the error {cell.value}"
    if cell.value is None:
        unworked = written.data_type == "f" and cell.data_type == "n"
        return f"{_MARK}a formula with no saved result" if unworked else ""
    whole = isinstance(cell.value, float) and cell.value.is_integer()
    return str(int(cell.value) if whole else cell.value)
