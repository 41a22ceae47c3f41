"""Series from files and folders: tables to runs, runs to series, and a series' points in order."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from analytics.common.arrays import Ints
from analytics.history.files.columns import IGNORE, LABEL, METADATA, position_of
from analytics.history.files.folders import files_at
from analytics.history.files.identity import RARE, series_of, takes_turns
from analytics.history.files.intake import Intake
from analytics.history.files.times import SECOND
from analytics.history.labels import as_one_series, metadata_of
from analytics.history.request import Dialect
from analytics.history.series import RISES_PER_FALL, Points, SeriesHistory, rises_and_falls
from analytics.history.spill import Rows, Spill
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, TieredError, suggest
from ceilometer_tiered.core.times import DAY, format_time
from ceilometer_tiered.files import FileError

LOG = logging.getLogger(__name__)

# Past this, a stray timestamp is far likelier than real history.
_MOST_YEARS = 10
_SERIES_JUDGED = 50


@dataclass(frozen=True, eq=False)
class Samples:
    """One series in one unit, as it was written: at its very times, and with every digit."""

    facts: Facts
    kind: Kind
    unit: str | None
    nanoseconds: Ints
    values: list[int | float]


@dataclass(frozen=True)
class _Series:
    facts: Facts
    kind: Kind | None
    unit: str | None
    numbers: list[int]


def read_series(
    paths: Sequence[Path], dialect: Dialect, spill: Spill, takes: Callable[[Facts], bool]
) -> Iterator[SeriesHistory]:
    """The series that are taken, by resource and meter."""
    for series, kind, rows in _Reader(paths, dialect, spill, one_unit=True).read(takes):
        times, values, exact = rows.times // SECOND, rows.values, None
        if rows.rests.any():
            exact = np.array(_exactly(rows), object)
        if not (is_last := np.append(np.diff(times) > 0, True)).all():
            times, starts = times[is_last], np.flatnonzero(np.roll(is_last, 1))
            values, exact = (_in_seconds(each, starts, is_last, kind) for each in (values, exact))
            values = values if exact is None else exact.astype(float)
        yield SeriesHistory(series.facts, kind, times, values, exact=exact, unit=series.unit)


def read_samples(paths: Iterable[Path], dialect: Dialect | None = None) -> Iterator[Samples]:
    """Every sample, for billing. A series whose unit changes comes once for each."""
    with closing(Spill()) as spill:
        reader = _Reader(list(paths), dialect or Dialect(), spill, one_unit=False)
        for series, kind, rows in reader.read(lambda _: True):
            yield Samples(series.facts, kind, series.unit, rows.times, _exactly(rows))


class _Reader:
    def __init__(
        self, paths: Sequence[Path], dialect: Dialect, spill: Spill, *, one_unit: bool
    ) -> None:
        self._dialect, self._spill, self._one_unit = dialect, spill, one_unit
        self._intake = intake = Intake(dialect, spill, one_unit=one_unit)
        intake.read(files_at(paths))
        self._origins = list(intake.numbers)
        if not self._origins:
            shown = ", ".join(map(str, paths[:5]))
            raise TieredError(f"no samples in {shown}", "Give a file with rows of values")
        known = [*intake.headers, *{name for each in self._origins for name, _ in each.labels}]
        for role, header in dialect.columns:
            if role in (IGNORE, LABEL) and position_of(header, known) is None:
                raise TieredError(f"no column is named {header!r}", suggest(header, known))
        if intake.gaps:
            LOG.warning("rows with no value count as gaps: %d", intake.gaps)
        self._coarse = 0
        self._clashes: dict[SeriesKey, Ints] = {}

    def read(self, takes: Callable[[Facts], bool]) -> Iterator[tuple[_Series, Kind, Rows]]:
        self._spill.flush()
        found = sorted(series_of(self._intake).items())
        _mention_lookalikes({key.resource_id for key, _ in found})
        _mention_lookalikes({key.meter for key, _ in found})
        listed = [series for key, numbers in found for series in self._described(key, numbers)]
        if self._coarse:
            LOG.warning("only the finest granularity is read; rows left out: %d", self._coarse)
        taken = [series for series in listed if takes(series.facts)]
        kinds = self._kinds(listed, {series.facts.key.meter for series in taken})
        loaded = self._spill.load_each([series.numbers for series in taken])
        for series, runs in zip(taken, loaded, strict=True):
            kind = series.kind or kinds[series.facts.key.meter]
            rows, meter = self._points(series, kind, runs), series.facts.key.meter
            if meter in self._intake.guessed_meters and takes_turns(rows):
                raise self._error(
                    series,
                    f"the numbers under {meter!r} take turns, as if they told series apart",
                    f"If they do, pass --assume-column '{LABEL}={meter}'. If they are a meter, "
                    "name each meter with --assume-column value=HEADER",
                )
            yield series, kind, rows
        for key, times in list(self._clashes.items())[:1]:
            LOG.warning(
                "times that have several values count as gaps: %d, the first for %s at %s",
                *(sum(map(len, self._clashes.values())), key, format_time(int(times[0]) // SECOND)),
            )

    def _described(self, key: SeriesKey, numbers: list[int]) -> Iterator[_Series]:
        origins = {number: self._origins[number] for number in numbers}
        # Gnocchi gives the same samples again for each granularity.
        finest = min((o.granularity for o in origins.values() if o.granularity), default=0)
        coarse = [number for number in numbers if origins[number].granularity > finest]
        self._coarse += sum(self._spill.sizes[number] for number in coarse)
        seen = (pair for number in numbers for pair in self._intake.attributes[number].items())
        newest = {name: text for name, (_, text) in sorted(seen)}
        project = newest.pop("project_id", None)
        metadata = {name.removeprefix(METADATA): text for name, text in newest.items()}
        last = max(numbers, key=self._spill.newest.__getitem__)
        if labels := dict(origins[last].selector):
            project = labels.get("project") or labels.get("project_id") or project
            metadata = metadata_of(labels) | metadata
        assumed = (kind for glob, kind in self._dialect.kinds if _fits(key.meter, glob))
        kind = next(filter(None, (o.kind for o in origins.values())), None) or next(assumed, None)
        usual = next(filter(None, (origin.unit for origin in origins.values())), None)
        by_unit = defaultdict(list)
        for number in sorted(set(numbers) - set(coarse)):
            by_unit[usual if self._one_unit else origins[number].unit or usual].append(number)
        for unit, members in by_unit.items():
            yield _Series(Facts(key, project, metadata), kind, unit, members)

    def _kinds(self, listed: Sequence[_Series], meters: set[str]) -> dict[str, Kind]:
        """Each meter's type: that of its other series, or else a guess from some of them."""
        kinds = {series.facts.key.meter: series.kind for series in listed if series.kind}
        for glob, kind in self._dialect.kinds:
            if not any(_fits(meter, glob) and kinds[meter] is kind for meter in kinds):
                LOG.warning("--assume-type %s=%s fits no meter that lacks a type", glob, kind)
        untyped = defaultdict(list)
        for series in listed:
            if (meter := series.facts.key.meter) in meters and meter not in kinds:
                untyped[meter].append(series.numbers)
        judged = {m: each[:: 1 + len(each) // _SERIES_JUDGED] for m, each in untyped.items()}
        loaded = self._spill.load_each([numbers for each in judged.values() for numbers in each])
        for meter, each in judged.items():
            some = (_in_order(next(loaded).values()).values for _ in each)
            kinds[meter] = _guessed_kind(meter, *rises_and_falls(some))
        return kinds

    def _points(self, series: _Series, kind: Kind, runs: Mapping[int, Rows]) -> Rows:
        by_labels = defaultdict(list)
        for number, rows in runs.items():
            by_labels[self._origins[number].selector].append(rows)
        sets = {labels: self._once(series, _in_order(each)) for labels, each in by_labels.items()}
        if len(sets) == 1:
            return sets.popitem()[1]
        in_seconds = [(dict(k), Points(r.times // SECOND, r.values)) for k, r in sets.items()]
        times, values = as_one_series(in_seconds, kind)
        return Rows(times * SECOND, values, np.zeros(len(times), np.int16))

    def _once(self, series: _Series, rows: Rows) -> Rows:
        """Exact repeats count once. Two values at one time are never chosen between."""
        key, times = series.facts.key, rows.times
        if times[-1] - times[0] > _MOST_YEARS * 366 * DAY * SECOND:
            first, last = (format_time(int(time) // SECOND) for time in (times[0], times[-1]))
            cause = f"{key} runs from {first} to {last}, over {_MOST_YEARS} years"
            raise self._error(series, cause, "Mend or remove the stray timestamp")
        if not (again := np.diff(times) == 0).any():
            return rows
        differs = (np.diff(rows.values) != 0) | (np.diff(rows.rests) != 0)
        clashes, kept = np.unique(times[1:][again & differs]), np.append(True, ~again)
        if len(clashes) > RARE * np.count_nonzero(kept):
            raise self._error(
                series,
                f"{key} has several values at {len(clashes)} of its {kept.sum()} times, "
                f"the first at {format_time(int(clashes[0]) // SECOND)}",
                f"If they are of several series, pass --assume-column {LABEL}=HEADER with the "
                f"column that says which, or {LABEL}=file. If the times were rounded or are local, "
                "export them in full or pass --assume-zone. Else remove the wrong rows",
            )
        if len(clashes):
            self._clashes[key] = clashes
            kept &= ~np.isin(times, clashes)
        return rows.at(kept)

    def _error(self, series: _Series, cause: str, remedy: str) -> FileError:
        first, *others = dict.fromkeys(p for n in series.numbers for p in self._intake.files[n])
        return FileError(first, None, f"with {others[-1]}, {cause}" if others else cause, remedy)


def _in_order(runs: Iterable[Rows]) -> Rows:
    rows = Rows.joined(list(runs))
    is_sorted = (np.diff(rows.times) >= 0).all()
    return rows if is_sorted else rows.at(np.argsort(rows.times, kind="stable"))


def _in_seconds(values: Any, starts: Ints, is_last: Any, kind: Kind) -> Any:
    """Within a second, as within a step, deltas are added up and else the newest counts."""
    if values is None:
        return None
    return np.add.reduceat(values, starts) if kind is Kind.DELTA else values[is_last]


def _exactly(rows: Rows) -> list[int | float]:
    pairs = zip(rows.values.tolist(), rows.rests.tolist(), strict=True)
    return [int(near) + rest if near % 1 == 0 else near for near, rest in pairs]


def _fits(meter: str, glob: str) -> bool:
    return meter == glob or fnmatchcase(meter, glob)


def _guessed_kind(meter: str, rises: int, falls: int) -> Kind:
    """A meter is a gauge, unless stock Ceilometer and the values say not."""
    kind = STOCK_KINDS.get(meter, Kind.GAUGE)
    if kind is Kind.CUMULATIVE and rises < RISES_PER_FALL * falls:
        LOG.warning("%s often falls, so is read as a gauge; --assume-type says otherwise", meter)
        return Kind.GAUGE
    if kind is not Kind.GAUGE:
        LOG.warning("%s has no type, and is read as %s, as in stock Ceilometer", meter, kind)
    elif rises >= RISES_PER_FALL * (falls + 1):
        LOG.warning("%s is read as a gauge but only climbs; --assume-type says otherwise", meter)
    return kind


def _mention_lookalikes(names: set[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := seen.setdefault(plain, name)) != name:
            LOG.warning("%a and %a look alike, but are read as different names", other, name)
            return
