"""Where a run of points is from: its resource and meter, and all else that is said of it."""

import json
import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from analytics.history.files.columns import FILE, FOLDER, KEY, LABEL, NAME, SELECTOR, SHEET
from analytics.history.files.content import Content
from analytics.history.files.folders import File, are_resources, meter_in
from analytics.history.files.layout import Layout
from analytics.history.files.values import UNITS
from analytics.history.request import KINDS
from ceilometer_tiered.core import Kind, TieredError, suggest

# Beside the roles: the header of a wide table's value, and the unit after a value.
HEADER, WRITTEN_UNIT = "header", "written unit"
# How far a resource's name can be trusted to stand for one thing: it is a file's, sheet's or
# key's, it is under a header such as 'host', or under one such as 'resource_id'.
Naming = Enum("Naming", "GUESS NAME ID")

_RESOURCE_LABELS = "resource resource_id instance_id uuid domain vm instance host node"
# RESOURCE/METER/METHOD, as `gnocchi aggregates` prints.
_AGGREGATE = re.compile(
    r"(.+)/([^/]+/(?:rate:)?(?:mean|min|max|sum|count|median|std|first|last|\d\d?pct))"
)
_LABEL = re.compile(r'\s*+([\w.]++)\s*+[=:]\s*+(?:"((?:[^"\\]|\\.)*+)"|([^,"]*+))\s*+(?:,|$)')
_SELECTOR = re.compile(r"([\w:.]*)\s*\{(.*)\}")
_UNIT_IN_HEADER = re.compile(rf"[(\[]({UNITS})[)\]]$")


class Origin(NamedTuple):
    resource: str
    meter: str
    naming: Naming
    labels: tuple[tuple[str, str], ...]
    # Prometheus' labels, if it has them.
    selector: tuple[tuple[str, str], ...]
    # In seconds, or 0 if none is stated.
    granularity: float
    kind: Kind | None
    unit: str


def finest_granularity(origins: Iterable[Origin]) -> float:
    """Gnocchi gives the same samples again for each coarser one."""
    return min((each.granularity for each in origins if each.granularity), default=0)


def origin_of(
    said: dict[str, str], labels: dict[str, str], layout: Layout, file: File, content: Content
) -> Origin:
    """From a row's cells by role, and its other labels."""
    across, header, dialect = layout.across, said.get(HEADER, ""), content.dialect
    if across and HEADER in said:
        said[across] = "/".join(filter(None, [said.get(across), header]))
    # Where columns are meters, a unit in brackets stays part of the name.
    in_header = _UNIT_IN_HEADER.search(header) if across == "resource_id" else None
    unit = said.get(WRITTEN_UNIT) or (in_header[1] if in_header else said.get("unit", ""))
    for role in ("resource_id", "meter"):
        if said.get(role) == "":
            raise TieredError(f"{role} is empty", "Fill it in, or remove the row")
    resource, meter, selector = _stated(said)
    keys = json.loads(said[KEY]) if KEY in said else []
    naming = Naming.ID if layout.has_ids else Naming.NAME
    if NAME in said and not selector:
        meter = meter or (resource and said[NAME])
        keys.append(said[NAME])
    if not resource and not meter and len(keys) > 1:
        resource, meter = keys[0], "/".join(keys[1:])
    elif resource and keys and not meter:
        # Gnocchi's groups have the resource as a key too.
        meter = "/".join(keys[1:] if keys[0] == resource and keys[1:] else keys)
    elif keys:
        labels[KEY] = "/".join(keys)
    if not resource and dialect.resource:
        resource, naming = dialect.resource, Naming.ID
    # What is still unnamed is named by its key, sheet or file.
    inner, names_resource = labels.get(KEY) or layout.sheet, False
    source = "sheet or key" if inner else "file"
    if not resource:
        # With a file for each instance, its sheets or keys are the meters.
        by_file = file.is_one_of_many and are_resources([file.name]) and not are_resources([inner])
        resource, naming = file.name if by_file else inner or file.name, Naming.GUESS
        names_resource, named_by = not (by_file and inner), "file" if by_file else source
        content.notify(f"the resource is named by the {named_by}; --assume-resource says otherwise")
    if not (meter := meter or dialect.meter or ""):
        content.notify(f"the meter is named after the {source}; --assume-meter says otherwise")
        meter = meter_in(inner or file.name, names_resource=names_resource)
    labels |= {FOLDER: file.folder or "", SHEET: layout.sheet}
    # An id is of one resource in any file, and so many files need not make many origins.
    if naming is not Naming.ID or (LABEL, FILE) in dialect.columns:
        labels[FILE] = file.name
    if (kind := said.get("type", "")) and kind.lower() not in KINDS:
        raise TieredError(f"the type cannot be {kind[:40]!r}", suggest(kind, list(Kind)))
    if selector.get("__name__", "").endswith("_total") and "counter" not in selector:
        kind = kind or Kind.CUMULATIVE
    return Origin(
        resource.encode(errors="backslashreplace").decode(),
        meter.encode(errors="backslashreplace").decode(),
        naming,
        tuple(labels.items()),
        tuple(sorted(selector.items())),
        _granularity(said["granularity"]) if "granularity" in said else 0,
        KINDS.get(kind.lower()),
        unit or ("no unit" if WRITTEN_UNIT in said else ""),
    )


def _stated(said: dict[str, str]) -> tuple[str, str, dict[str, str]]:
    """The resource and the meter. Where only one is named, its name may hold both."""
    resource, meter = said.get("resource_id", ""), said.get("meter", "")
    name = "" if resource and meter else resource or meter or said.get(NAME, "")
    if parts := _AGGREGATE.fullmatch(name):
        return parts[1], parts[2].removesuffix("/mean"), {}
    if SELECTOR in said:
        labels = json.loads(said[SELECTOR])
    elif labels := _labels_in(name):
        resource = meter = ""
    resource = next(filter(None, map(labels.get, _RESOURCE_LABELS.split())), resource)
    meter = next(filter(None, map(labels.get, ("counter", "meter", "__name__"))), meter)
    return resource, meter, labels


def _labels_in(name: str) -> dict[str, str]:
    """Those of name{label="text", ...}, as Grafana and promtool write a series."""
    if not (parts := _SELECTOR.fullmatch(name)):
        return {}
    labels, at = {"__name__": parts[1]} if parts[1] else {}, 0
    while at < len(parts[2]):
        if not (label := _LABEL.match(parts[2], at)):
            return {}
        labels[label[1]], at = label[2] or label[3] or "", label.end()
    return labels


def _granularity(text: str) -> float:
    # A spreadsheet may have put a mark between its thousands.
    if whole := re.fullmatch(r"([1-9]\d{0,2}(?:[.,' \xa0]?\d{3}){0,3})(?:[.,]0{1,2})?", text):
        return float(re.sub(r"\D", "", whole[1]))
    if re.fullmatch(r"\d+[.,]\d+", text) and (seconds := float(text.replace(",", "."))):
        return seconds
    raise TieredError("the granularity is missing", "Give it in seconds")
