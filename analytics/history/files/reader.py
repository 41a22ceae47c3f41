"""Series from files and folders: tables to runs, runs to series, and a series' points in order."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from analytics.common.arrays import Ints
from analytics.history.files.columns import IGNORE, LABEL, METADATA, position_of
from analytics.history.files.folders import files_at
from analytics.history.files.identity import RARE, series_of, takes_turns
from analytics.history.files.intake import Intake
from analytics.history.files.origins import finest_granularity
from analytics.history.files.times import SECOND
from analytics.history.labels import as_one_series, metadata_of
from analytics.history.request import Dialect
from analytics.history.series import RISES_PER_FALL, Points, SeriesHistory, rises_over_falls
from analytics.history.spill import Rows, Spill
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, TieredError, suggest
from ceilometer_tiered.core.times import DAY, format_time
from ceilometer_tiered.files import FileError

LOG = logging.getLogger(__name__)

# Past this, a stray timestamp is far likelier than real history.
_MOST_YEARS = 10
_SERIES_JUDGED = 50


class Samples(NamedTuple):
    """One series in one unit, as it was written: at its very times, and with every digit."""

    facts: Facts
    kind: Kind
    unit: str | None
    nanoseconds: Ints
    values: list[int | float]


class _Series(NamedTuple):
    facts: Facts
    kind: Kind | None
    unit: str | None
    numbers: list[int]


def read_series(
    paths: Sequence[Path], dialect: Dialect, spill: Spill, takes: Callable[[Facts], bool]
) -> Iterator[SeriesHistory]:
    """The series that are taken, by resource and meter."""
    for series, kind, rows in _Reader(paths, Intake(dialect, spill, one_unit=True)).read(takes):
        times = rows.times // SECOND
        values: Any = np.array(rows.exactly(), object) if rows.rests.any() else rows.values
        if not (is_first := np.append(True, times[1:] > times[:-1])).all():
            # Within a second, as within a step, deltas are added up and else the newest counts.
            starts, is_last = np.flatnonzero(is_first), np.roll(is_first, -1)
            values = np.add.reduceat(values, starts) if kind is Kind.DELTA else values[is_last]
            times = times[is_first]
        exact, floats = values if values.dtype == object else None, np.asarray(values, float)
        yield SeriesHistory(series.facts, kind, times, floats, exact=exact, unit=series.unit)


def read_samples(paths: Iterable[Path], dialect: Dialect | None = None) -> Iterator[Samples]:
    """Every sample, for billing. A series whose unit changes comes once for each."""
    with closing(Spill()) as spill:
        reader = _Reader(list(paths), Intake(dialect or Dialect(), spill, one_unit=False))
        for series, kind, rows in reader.read(lambda _: True):
            yield Samples(series.facts, kind, series.unit, rows.times, rows.exactly())


class _Reader:
    def __init__(self, paths: Sequence[Path], intake: Intake) -> None:
        intake.read(files_at(paths))
        self._intake, self._spill, self._origins = intake, intake.spill, list(intake.numbers)
        if not self._origins:
            shown = ", ".join(map(str, paths[:5]))
            raise TieredError(f"no samples in {shown}", "Give a file with rows of values")
        known = [*intake.headers, *{name for each in self._origins for name, _ in each.labels}]
        for role, header in intake.dialect.columns:
            if role in (IGNORE, LABEL) and position_of(header, known) is None:
                raise TieredError(f"no column is named {header!r}", suggest(header, known))
        if intake.gaps:
            LOG.warning("rows with no value count as gaps: %d", intake.gaps)
        self._clashes: list[tuple[SeriesKey, int]] = []

    def read(self, takes: Callable[[Facts], bool]) -> Iterator[tuple[_Series, Kind, Rows]]:
        found = sorted(series_of(self._intake).items())
        for names in zip(*(key for key, _ in found), strict=True):
            _mention_lookalikes(set(names))
        listed = [series for key, numbers in found for series in self._described(key, numbers)]
        sizes = self._spill.sizes
        if coarse := sizes.total() - sum(sizes[n] for series in listed for n in series.numbers):
            LOG.warning("only the finest granularity is read; rows left out: %d", coarse)
        taken = [series for series in listed if takes(series.facts)]
        kinds = self._kinds(listed, taken)
        loaded = self._spill.load_each([series.numbers for series in taken])
        for series, runs in zip(taken, loaded, strict=True):
            kind = series.kind or kinds[series.facts.key.meter]
            yield series, kind, self._points(series, kind, runs)
        for key, time in self._clashes[:1]:
            notice = "times that have several values count as gaps: %d, the first for %s at %s"
            LOG.warning(notice, len(self._clashes), key, format_time(time // SECOND))

    def _described(self, key: SeriesKey, numbers: list[int]) -> Iterator[_Series]:
        origins = [self._origins[number] for number in numbers]
        seen = (pair for number in numbers for pair in self._intake.attributes[number].items())
        newest = {name: text for name, (_, text) in sorted(seen)}
        labels = dict(self._origins[max(numbers, key=self._spill.newest.__getitem__)].selector)
        stated = newest.pop("project_id", None)
        metadata = metadata_of(labels) | {k.removeprefix(METADATA): v for k, v in newest.items()}
        facts = Facts(key, labels.get("project") or labels.get("project_id") or stated, metadata)
        assumed = (kind for glob, kind in self._intake.dialect.kinds if _fits(key.meter, glob))
        kind = next((each.kind for each in origins if each.kind), None) or next(assumed, None)
        usual = next((each.unit for each in origins if each.unit), None)
        finest = finest_granularity(origins)
        by_unit = defaultdict(list)
        for number, origin in zip(numbers, origins, strict=True):
            if origin.granularity <= finest:
                by_unit[usual if self._intake.one_unit else origin.unit or usual].append(number)
        return (_Series(facts, kind, unit, members) for unit, members in by_unit.items())

    def _kinds(self, listed: Sequence[_Series], taken: Sequence[_Series]) -> dict[str, Kind]:
        """Each meter's type: that of its other series, or else a guess from some of them."""
        kinds = {series.facts.key.meter: series.kind for series in listed if series.kind}
        for glob, kind in self._intake.dialect.kinds:
            if not any(_fits(meter, glob) and kinds[meter] is kind for meter in kinds):
                LOG.warning("--assume-type %s=%s fits no meter that lacks a type", glob, kind)
        untyped, meters = defaultdict(list), {s.facts.key.meter for s in taken} - kinds.keys()
        for series in (series for series in listed if series.facts.key.meter in meters):
            untyped[series.facts.key.meter].append(series.numbers)
        judged = {m: each[:: 1 + len(each) // _SERIES_JUDGED] for m, each in untyped.items()}
        loaded = self._spill.load_each([numbers for each in judged.values() for numbers in each])
        for meter, each in judged.items():
            some = (Rows.merged(list(next(loaded).values())).values for _ in each)
            kinds[meter] = _guessed_kind(meter, rises_over_falls(some))
        return kinds

    def _points(self, series: _Series, kind: Kind, runs: Mapping[int, Rows]) -> Rows:
        by_labels, meter = defaultdict(list), series.facts.key.meter
        for number, rows in runs.items():
            by_labels[self._origins[number].selector].append(rows)
        sets = {labels: self._once(series, Rows.merged(each)) for labels, each in by_labels.items()}
        if len(sets) > 1:
            in_seconds = [(dict(k), Points(r.times // SECOND, r.values)) for k, r in sets.items()]
            times, values = as_one_series(in_seconds, kind)
            return Rows(times * SECOND, values, np.zeros(len(times), np.int16))
        [rows] = sets.values()
        if meter in self._intake.guessed_meters and takes_turns(rows):
            raise self._error(
                series,
                f"the numbers under {meter!r} take turns, as if they told series apart",
                f"If they do, pass --assume-column '{LABEL}={meter}'. If they are a meter, "
                "name each meter with --assume-column value=HEADER",
            )
        return rows

    def _once(self, series: _Series, rows: Rows) -> Rows:
        """Exact repeats count once. Two values at one time are never chosen between."""
        key, times = series.facts.key, rows.times
        if times[-1] - times[0] > _MOST_YEARS * 366 * DAY * SECOND:
            first, last = (format_time(int(time) // SECOND) for time in (times[0], times[-1]))
            cause = f"{key} runs from {first} to {last}, over {_MOST_YEARS} years"
            raise self._error(series, cause, "Mend or remove the stray timestamp")
        if (kept := rows.firsts()).all():
            return rows
        if len(clashes := rows.clashes()) > RARE * kept.sum():
            raise self._error(
                series,
                f"{key} has several values at {len(clashes)} of its {kept.sum()} times, "
                f"the first at {format_time(int(clashes[0]) // SECOND)}",
                f"If they are of several series, pass --assume-column {LABEL}=HEADER with the "
                f"column that says which, or {LABEL}=file. If the times were rounded or are local, "
                "export them in full or pass --assume-zone. Else remove the wrong rows",
            )
        self._clashes += [(key, time) for time in clashes.tolist()]
        return rows.at(kept & ~np.isin(times, clashes))

    def _error(self, series: _Series, cause: str, remedy: str) -> FileError:
        first, *others = dict.fromkeys(p for n in series.numbers for p in self._intake.files[n])
        return FileError(first, None, f"with {others[-1]}, {cause}" if others else cause, remedy)


def _fits(meter: str, glob: str) -> bool:
    return meter == glob or fnmatchcase(meter, glob)


def _guessed_kind(meter: str, rises: int) -> Kind:
    """A meter is a gauge, unless stock Ceilometer and the values say not."""
    kind = STOCK_KINDS.get(meter, Kind.GAUGE)
    if kind is Kind.CUMULATIVE and rises < 0:
        LOG.warning("%s often falls, so is read as a gauge; --assume-type says otherwise", meter)
        return Kind.GAUGE
    if kind is not Kind.GAUGE:
        LOG.warning("%s has no type, and is read as %s, as in stock Ceilometer", meter, kind)
    elif rises >= RISES_PER_FALL:
        LOG.warning("%s is read as a gauge but only climbs; --assume-type says otherwise", meter)
    return kind


def _mention_lookalikes(names: set[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := seen.setdefault(plain, name)) != name:
            LOG.warning("%a and %a look alike, but are read as different names", other, name)
            return
