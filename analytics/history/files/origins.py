"""Where a run of points is from: its resource and meter, and all else that is said of it."""

import json
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from analytics.history.files.columns import FILE, FOLDER, KEY, LABEL, NAME, SELECTOR, SHEET
from analytics.history.files.folders import File, are_resources, meter_in
from analytics.history.files.layout import Layout
from analytics.history.files.table import unit_in
from analytics.history.request import KINDS, Dialect, Notify
from ceilometer_tiered.core import Kind, TieredError, suggest

Pairs = tuple[tuple[str, str], ...]

# Beside the roles: the header of a wide table's value, and the unit after a value.
HEADER, WRITTEN_UNIT = "header", "written unit"

_RESOURCE_LABELS = (
    "resource", "resource_id", "instance_id", "uuid", "domain", "vm", "instance", "host", "node",
)  # fmt: skip
# RESOURCE/METER/METHOD, as `gnocchi aggregates` prints.
_AGGREGATE = re.compile(
    r"(.+)/([^/]+/(?:rate:)?(?:mean|min|max|sum|count|median|std|first|last|\d\d?pct))"
)
_SELECTOR = re.compile(r"([\w:.]*)\s*\{(.*)\}")
_LABEL = re.compile(r'\s*([\w.]+)\s*[=:]\s*(?:"((?:[^"\\]|\\.)*+)"|([^,"]*+))\s*(?:,|$)')


class Naming(Enum):
    """How far a resource's name can be trusted to stand for one thing."""

    GUESS = auto()  # A file's, sheet's or key's name.
    NAME = auto()  # As under 'host'.
    ID = auto()  # As under 'resource_id'.


class Origin(NamedTuple):
    resource: str
    meter: str
    naming: Naming
    labels: Pairs
    # Prometheus' labels, if it has them.
    selector: Pairs
    # In seconds, or 0 if none is stated.
    granularity: float
    kind: Kind | None
    unit: str


class Surroundings(NamedTuple):
    """What holds for all of a table's rows."""

    file: File
    sheet: str
    layout: Layout
    dialect: Dialect
    notify: Notify


def origin_of(said: dict[str, str], labels: dict[str, str], context: Surroundings) -> Origin:
    """From a row's cells by role, and its other labels."""
    across, header = context.layout.across, said.get(HEADER, "")
    if across and HEADER in said:
        said[across] = "/".join(filter(None, [said.get(across), header]))
    # Where columns are meters, a unit in brackets stays part of the name.
    unit = said.get(WRITTEN_UNIT) or (unit_in(header) if across == "resource_id" else "")
    unit = unit or said.get("unit") or ("no unit" if WRITTEN_UNIT in said else "")
    for role in ("resource_id", "meter"):
        if said.get(role) == "":
            raise TieredError(f"{role} is empty", "Fill it in, or remove the row")
    resource, meter, selector = _stated(said)
    keys = json.loads(said.get(KEY, "[]"))
    if NAME in said and not selector:
        if resource:
            meter = meter or said[NAME]
        keys.append(said[NAME])
    naming = Naming.ID if context.layout.has_ids else Naming.NAME
    if not resource and not meter and len(keys) > 1:
        resource, meter = keys[0], "/".join(keys[1:])
    elif resource and keys and not meter:
        # Gnocchi's groups have the resource as a key too.
        meter = "/".join(keys[1:] if keys[0] == resource and keys[1:] else keys)
    else:
        resource, meter, naming = _guessed(resource, meter, "/".join(keys), naming, context)
        if keys:
            labels[KEY] = "/".join(keys)
    labels |= {FOLDER: context.file.folder or "", SHEET: context.sheet}
    # An id is of one resource in any file, and so many files need not make many origins.
    if naming is not Naming.ID or (LABEL, FILE) in context.dialect.columns:
        labels[FILE] = context.file.name
    kind = _kind(said.get("type", ""))
    if selector.get("__name__", "").endswith("_total") and "counter" not in selector:
        kind = kind or Kind.CUMULATIVE
    return Origin(
        resource.encode(errors="backslashreplace").decode(),
        meter.encode(errors="backslashreplace").decode(),
        naming,
        tuple(labels.items()),
        tuple(sorted(selector.items())),
        _granularity(said["granularity"]) if "granularity" in said else 0,
        kind,
        unit,
    )


def _stated(said: Mapping[str, str]) -> tuple[str, str, dict[str, str]]:
    """The resource and the meter. Where only one is named, its name may hold both."""
    resource, meter = said.get("resource_id", ""), said.get("meter", "")
    name = "" if resource and meter else resource or meter or said.get(NAME, "")
    if parts := _AGGREGATE.fullmatch(name):
        return parts[1], parts[2].removesuffix("/mean"), {}
    if SELECTOR in said:
        labels = json.loads(said[SELECTOR])
    elif labels := _labels_in(name):
        resource = meter = ""
    resource = next(filter(None, map(labels.get, _RESOURCE_LABELS)), resource)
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


def _guessed(
    resource: str, meter: str, key: str, naming: Naming, context: Surroundings
) -> tuple[str, str, Naming]:
    """What the rows do not name is as told, or else named by their key, sheet or file."""
    file, dialect, inner = context.file, context.dialect, key or context.sheet
    source = "sheet or key" if inner else "file"
    if not resource and dialect.resource:
        resource, naming = dialect.resource, Naming.ID
    names_resource = not resource
    if not resource:
        # With a file for each instance, its sheets or keys are the meters.
        by_file = not inner or (
            file.is_one_of_many and are_resources([file.name]) and not are_resources([inner])
        )
        resource, naming = file.name if by_file else inner, Naming.GUESS
        names_resource = not (by_file and inner)
        named_by = "file" if by_file else source
        context.notify(f"the resource is named by the {named_by}; --assume-resource says otherwise")
    if not (meter := meter or dialect.meter or ""):
        context.notify(f"the meter is named after the {source}; --assume-meter says otherwise")
        meter = meter_in(inner or file.name, names_resource=names_resource)
    return resource, meter, naming


def _kind(text: str) -> Kind | None:
    if text and text.lower() not in KINDS:
        raise TieredError(f"the type cannot be {text[:40]!r}", suggest(text, list(Kind)))
    return KINDS.get(text.lower())


def _granularity(text: str) -> float:
    # A spreadsheet may have put a mark between its thousands.
    whole = re.fullmatch(r"([1-9]\d{0,2}(?:[.,' \xa0]?\d{3}){0,3})(?:[.,]0{1,2})?", text)
    if whole:
        return float(re.sub(r"\D", "", whole[1]))
    if re.fullmatch(r"\d+[.,]\d+", text) and (seconds := float(text.replace(",", "."))):
        return seconds
    raise TieredError("the granularity is missing", "Give it in seconds")
