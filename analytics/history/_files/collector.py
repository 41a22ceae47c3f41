"""Rows from any number of tables, gathered into series."""

import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.history._dialect import CellError, Dialect, Notify
from analytics.history._files.inference.cells import Labels
from analytics.history._files.inference.columns import LABEL_SET, METADATA
from analytics.history._files.inference.numbers import parse_values
from analytics.history._files.inference.timestamps import UNKNOWN, parse_timestamps
from analytics.history._servers.prometheus.labels import freshest
from analytics.history.series import History, Points, SeriesHistory, overlay
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, TieredError, suggest
from ceilometer_tiered.core.times import DAY, format_time

LOG = logging.getLogger(__name__)

KINDS = {str(kind): kind for kind in Kind} | {"counter": Kind.CUMULATIVE}
ONLY_THE_FINEST = "only the finest granularity is read"
# Resets are rare, so a counter rises at least this many times for each fall.
RISES_PER_FALL = 20
# Past this, a stray timestamp is far likelier than real history.
_MOST_YEARS = 10


@dataclass
class Parts:
    times: list[Ints] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)
    # By the index of the part, for the few that have any.
    rests: dict[int, Ints] = field(default_factory=dict)
    label_sets: dict[int, str] = field(default_factory=dict)
    span: tuple[int, int] | None = None
    granularity: float = math.inf
    kind: Kind | None = None
    # Each attribute's newest value, with its time, since projects and metadata can change.
    attributes: dict[str, tuple[int, str]] = field(default_factory=dict)


class Collector:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.parts: dict[SeriesKey, Parts] = defaultdict(Parts)
        self.notices: set[str] = set()
        self._units: dict[str, tuple[str, Path]] = {}
        # The first file in which each resource was named by a sheet or a key.
        self.named_in: dict[str, Path] = {}
        self._empty = 0
        self.coarse = 0
        self.rows = 0

    def notify(self, path: Path, notice: str) -> None:
        """Warn of something.

        Once only, since a folder may hold thousands of files that are alike.
        """
        if notice not in self.notices:
            self.notices.add(notice)
            LOG.warning("%s: %s", path, notice)

    def add(
        self, path: Path, columns: Mapping[str, pa.Array], dialect: Dialect | None = None
    ) -> None:
        dialect = dialect or self.dialect
        notify = partial(self.notify, path)
        times = parse_timestamps(columns["timestamp"], dialect, notify)
        values, rests = parse_values(columns["value"], dialect)
        stated = columns.get("granularity")
        steps = None if stated is None else granularities(stated, dialect)
        self.rows += len(times)
        resources, meters = (required_labels(columns, name) for name in ("resource_id", "meter"))
        kinds = kind_labels(columns["type"]) if "type" in columns else None
        empty = np.isnan(values)
        self._empty += int(np.count_nonzero(empty))
        empty |= times == UNKNOWN
        if "unit" in columns:
            self._note_units(path, meters, Labels.of(columns["unit"]), ~empty, notify)
        attributes = {
            name: Labels.of(column)
            for name, column in columns.items()
            if name == "project_id" or name.startswith(METADATA)
        }
        label_sets = Labels.of(columns[LABEL_SET]) if LABEL_SET in columns else None
        for key, group in _by_series(resources, meters, label_sets, empty):
            parts = self.parts[key]
            if not len(rows := group if steps is None else self._finest(parts, group, steps)):
                continue
            parts.times.append(times[rows])
            parts.values.append(values[rows])
            require_short(key, parts, rows)
            if rests is not None:
                parts.rests[len(parts.times) - 1] = rests[rows]
            if label_sets is not None:
                parts.label_sets[len(parts.times) - 1] = label_sets.names[label_sets.codes[rows[0]]]
            if kinds is not None:
                _note_kind(key, parts, kinds, rows)
            for glob, kind in dialect.kinds:
                parts.kind = parts.kind or (kind if _fits(key.meter, glob) else None)
            for name, labels in attributes.items():
                _note_attribute(parts, name, labels, rows, times)

    def _finest(self, parts: Parts, rows: Ints, steps: Floats) -> Ints:
        """The parts at the finest granularity.

        Gnocchi gives the same samples again for each granularity.
        """
        finest = float(steps[rows].min())
        if finest < parts.granularity < math.inf:
            self.coarse += sum(map(len, parts.times))
            parts.times, parts.values, parts.rests, parts.span = [], [], {}, None
        parts.granularity = min(finest, parts.granularity)
        kept: Ints = rows[steps[rows] == parts.granularity]
        self.coarse += len(rows) - len(kept)
        return kept

    def _note_units(
        self, path: Path, meters: Labels, units: Labels, filled: Mask, notify: Notify
    ) -> None:
        """Record each meter's unit.

        A meter has one unit, since its tolerance is worked out across the fleet.
        """
        pairs = np.where(filled, meters.codes * len(units.names) + units.codes, -1)
        changes = np.flatnonzero(np.diff(pairs, prepend=-2))
        firsts = np.sort(changes[np.unique(pairs[changes], return_index=True)[1]])
        for row in firsts[filled[firsts]].tolist():
            meter, unit = meters.names[meters.codes[row]], units.names[units.codes[row]]
            if not unit:
                continue
            known, source = self._units.setdefault(meter, (unit, path))
            if unit.lower() != known.lower():
                where = "before" if source == path else f"in {source}"
                raise CellError(
                    row,
                    f"{meter} is in {unit!r} here but in {known!r} {where}",
                    "Convert the values to one unit, or if the two mean the same, spell them "
                    "alike. In Grafana, export with 'Formatted data' off",
                )
            if unit != known:
                notify(f"{meter} is in both {known!r} and {unit!r}, which are read as one unit")

    def finish(self) -> History:
        if self._empty:
            LOG.warning("rows with no value count as gaps: %d", self._empty)
        if self.coarse:
            LOG.warning("%s; rows left out: %d", ONLY_THE_FINEST, self.coarse)
        report_lookalikes({key.resource_id for key in self.parts})
        report_lookalikes({key.meter for key in self.parts})
        untyped = {key for key, parts in self.parts.items() if parts.kind is None}
        clashes: list[tuple[SeriesKey, int, int]] = []
        history = [assemble(key, self.parts.pop(key), clashes) for key in sorted(self.parts)]
        report_clashes(clashes, sum(len(series.times) for series in history))
        stated = {series.key.meter: series.kind for series in history if series.key not in untyped}
        report_idle_assumptions(self.dialect, stated)
        kinds = stated | guess_kinds(each for each in history if each.key.meter not in stated)
        return [
            replace(series, kind=kinds[series.key.meter]) if series.key in untyped else series
            for series in history
        ]


def _by_series(
    resources: Labels, meters: Labels, label_sets: Labels | None, empty: Mask
) -> Iterator[tuple[SeriesKey, Ints]]:
    codes = resources.codes * len(meters.names) + meters.codes
    if label_sets is not None:
        codes = codes * len(label_sets.names) + label_sets.codes
    order = np.argsort(codes, kind="stable")
    if empty.any():
        order = order[~empty[order]]
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []:
        resource, meter = (labels.names[labels.codes[rows[0]]] for labels in (resources, meters))
        yield SeriesKey(resource, meter), rows


def require_short(key: SeriesKey, parts: Parts, rows: Ints) -> None:
    """Checks the newest part, while the stray row can still be named."""
    times = parts.times[-1]
    ends = int(times.min()), int(times.max()), *(parts.span or ())
    parts.span = first, last = min(ends), max(ends)
    if last - first > _MOST_YEARS * 366 * DAY:
        stray = np.abs(times - np.median(np.concatenate(parts.times))).argmax()
        raise CellError(
            int(rows[stray]),
            f"{key} runs from {format_time(first)} to {format_time(last)}, "
            f"over {_MOST_YEARS} years",
            "Mend or remove the stray timestamp",
        )


def granularities(column: pa.Array, dialect: Dialect) -> Floats:
    steps = parse_values(column, dialect).floats
    if not (usable := steps > 0).all():
        raise CellError(int(usable.argmin()), "the granularity is missing", "Give it in seconds")
    return steps


def report_lookalikes(names: set[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := seen.setdefault(plain, name)) != name:
            LOG.warning("%a and %a look alike, but are read as different names", other, name)
            return


def required_labels(columns: Mapping[str, pa.Array], name: str) -> Labels:
    labels = Labels.of(columns[name])
    for code, text in labels.in_use():
        if not text:
            raise labels.error(code, f"{name} is empty", "Fill it in, or remove the row")
    return labels


def kind_labels(column: pa.Array) -> Labels:
    labels = Labels.of(column)
    for code, text in labels.in_use():
        if text and text.lower() not in KINDS:
            raise labels.error(code, f"the type cannot be {text[:40]!r}", suggest(text, list(Kind)))
    return labels


def _fits(meter: str, glob: str) -> bool:
    return meter == glob or fnmatchcase(meter, glob)


def _note_kind(key: SeriesKey, parts: Parts, kinds: Labels, rows: Ints) -> None:
    codes = kinds.codes[rows]
    for row in rows[np.flatnonzero(np.diff(codes, prepend=-1))]:
        kind = KINDS.get(kinds.names[kinds.codes[row]].lower())
        if kind and parts.kind and kind is not parts.kind:
            raise CellError(
                int(row), f"{key} is {kind} here but {parts.kind} before", "Give it one type"
            )
        parts.kind = kind or parts.kind


def _note_attribute(parts: Parts, name: str, labels: Labels, rows: Ints, times: Ints) -> None:
    rows = rows[labels.filled[rows]]
    if len(rows):
        newest = rows[times[rows].argmax()]
        seen = (int(times[newest]), labels.names[labels.codes[newest]])
        parts.attributes[name] = max(parts.attributes.get(name, seen), seen)


def assemble(
    key: SeriesKey, parts: Parts, clashes: list[tuple[SeriesKey, int, int]]
) -> SeriesHistory:
    if len(set(parts.label_sets.values())) > 1:
        parts = _as_one_label_set(parts)
    times, values = np.concatenate(parts.times), np.concatenate(parts.values)
    exact = _exact(parts, values)
    if (np.diff(times) <= 0).any():
        order = np.argsort(times, kind="stable")
        times, values = times[order], values[order]
        repeated = np.diff(times) == 0
        written = values if exact is None else exact[order]
        if (clashing := repeated & (written[1:] != written[:-1])).any():
            clashes.append((key, int(times[clashing.argmax()]), int(clashing.sum())))
        last = np.append(~repeated, True)
        times, values = times[last], values[last]
        exact = None if exact is None else exact[order[last]]
    attributes = {name: text for name, (_, text) in parts.attributes.items()}
    project = attributes.pop("project_id", None)
    metadata = {name.removeprefix(METADATA): text for name, text in attributes.items()}
    facts = Facts(key, project, metadata)
    return SeriesHistory(facts, parts.kind or Kind.GAUGE, times, values, exact=exact)


def _as_one_label_set(parts: Parts) -> Parts:
    layers = defaultdict(list)
    for index, points in enumerate(map(Points, parts.times, parts.values)):
        layers[parts.label_sets.get(index)].append(points)
    times, values = freshest([overlay(each) for each in layers.values()])
    return replace(parts, times=[times], values=[values], rests={})


def _exact(parts: Parts, values: Floats) -> NDArray[np.object_] | None:
    if not any(rests.any() for rests in parts.rests.values()):
        return None
    rests = np.concatenate(
        [parts.rests.get(i, np.zeros_like(times)) for i, times in enumerate(parts.times)]
    )
    pairs = zip(values.tolist(), rests.tolist(), strict=True)
    return np.array([int(near) + rest if near % 1 == 0 else near for near, rest in pairs], object)


def report_clashes(clashes: list[tuple[SeriesKey, int, int]], kept: int) -> None:
    if not clashes:
        return
    key, time, _ = clashes[0]
    count = sum(each[2] for each in clashes)
    cause = (
        f"{count} rows repeat a timestamp with another value, "
        f"the first for {key} at {format_time(time)}"
    )
    if count > kept:
        raise TieredError(
            cause,
            "If the timestamps were rounded, export them in full. If the rows are of several "
            "series, name the column that says which with --assume-column resource_id=HEADER",
        )
    LOG.warning("%s; the last row is kept", cause)


def report_idle_assumptions(dialect: Dialect, stated: Mapping[str, Kind]) -> None:
    for glob, kind in dialect.kinds:
        if not any(_fits(meter, glob) and stated[meter] is kind for meter in stated):
            LOG.warning("--assume-type %s=%s fits no meter that lacks a type", glob, kind)


def guess_kinds(untyped: Iterable[SeriesHistory]) -> dict[str, Kind]:
    """A type for each series that has none.

    With no type column, a meter is a gauge unless stock Ceilometer and the values say not.
    """
    rises: dict[str, int] = defaultdict(int)
    falls: dict[str, int] = defaultdict(int)
    for series in untyped:
        steps = np.diff(series.values)
        rises[series.key.meter] += int((steps > 0).sum())
        falls[series.key.meter] += int((steps < 0).sum())
    kinds = {}
    for meter, count in rises.items():
        kind = STOCK_KINDS.get(meter, Kind.GAUGE)
        if kind is Kind.CUMULATIVE and count < RISES_PER_FALL * falls[meter]:
            kind = Kind.GAUGE
            LOG.warning(
                "%s often falls, so is read as a gauge; --assume-type says otherwise", meter
            )
        elif kind is not Kind.GAUGE:
            LOG.warning("%s has no type, and is read as %s, as in stock Ceilometer", meter, kind)
        elif count >= RISES_PER_FALL * (falls[meter] + 1):
            LOG.warning(
                "%s is read as a gauge but only climbs; --assume-type says otherwise", meter
            )
        kinds[meter] = kind
    return kinds
