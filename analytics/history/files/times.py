"""The timestamp column, as nanoseconds since the epoch."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from analytics.common.arrays import Ints
from analytics.history.files.table import texts_of
from analytics.history.files.values import is_text
from analytics.history.request import CellError, DoubtError, Notify
from ceilometer_tiered.core.times import DAY

# Stands for a wall-clock time that a change of the clocks repeats or skips.
UNKNOWN = -1
SECOND = 10**9

_TICKS = {"s": SECOND, "ms": 10**6, "us": 1000, "ns": 1}
_OLD, _LATEST = 946_684_800 * SECOND, 7_258_118_400 * SECOND  # the years 2000 and 2200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# But not a compact date, such as 202401221305.
_NUMBER = re.compile(r"(?!(?:19|20)\d{6}(?:\d{4}|\d{6})?$)\d+(?:[.,]\d*)?(?:[eE]\+?\d+)?")
_YEAR_LAST = re.compile(r"(?<![\w./:-])(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
# dateutil would read GMT+2 as POSIX does, two hours behind.
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
_UTC_NAME = re.compile(r"\s*(?:UTC|GMT|z)$")
# Spreadsheets count days from 1899-12-30. These are the years 1990, 2100 and 1970.
_FIRST_DAY, _LAST_DAY, _EPOCH_DAY = 32_874, 73_051, 25_569
# Others, such as CST and IST, mean different things in different places.
_HOURS_AHEAD = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
# A zone for each of those that has summer time.
_ZONE_OF = {"WET": "Europe/Lisbon", "CET": "Europe/Paris", "EET": "Europe/Athens"}
_EXAMPLE = "Write it like 2024-01-22T13:05:00Z, or as time since the epoch"
_OUT_OF_RANGE = "the timestamp is not in 1970 to 2199"


class TimeParser:
    """For one table. The first date that shows the order of day and month settles it."""

    def __init__(self, zone: ZoneInfo | None, order: str | None, notify: Notify) -> None:
        self._zone, self._order, self._told, self._notify = zone, order, bool(order), notify

    def parse(self, column: pa.Array) -> Ints:
        CellError.refuse(np.asarray(column.is_null()), "the timestamp is empty", _EXAMPLE)
        if not is_text(column := _as_typed(column)):
            return self._parse(column)
        # Times repeat, so each is parsed once.
        encoded = pc.dictionary_encode(column)
        try:
            return np.asarray(self._parse(_as_typed(encoded.dictionary))[encoded.indices])
        except CellError as error:
            error.row = pc.index(encoded.indices, error.row).as_py()
            if error.row >= 0:
                raise
        # Parquet's dictionary also has the cells of other batches.
        return self.parse(column.cast(pa.string()))

    def _parse(self, column: pa.Array) -> Ints:
        if pa.types.is_timestamp(column.type):
            times = _scaled(column.cast(pa.int64()).to_numpy(), _TICKS[column.type.unit])
            times = times if column.type.tz else self._from_wall_clock(times)
        elif is_text(column) or pa.types.is_temporal(column.type):
            times = self._from_text(texts_of(column))
        else:
            kind = pa.int64() if pa.types.is_integer(column.type) else pa.float64()
            times = self._from_numbers(column.cast(kind, safe=False).to_numpy())
        if times.min() < _OLD and (old := (times < _OLD) & (times != UNKNOWN)).any():
            # A trace may count from 0 throughout, but among real dates 1970 is an unset clock.
            stray = old & (times < 365 * DAY * SECOND) & (times.max() >= _OLD)
            cause = "the timestamp is in 1970, decades before the others"
            CellError.refuse(stray, cause, "Mend or remove the stray timestamp")
            self._notify("some timestamps are read as before the year 2000; check them")
        return times

    def _from_numbers(self, numbers: NDArray[Any]) -> Ints:
        CellError.refuse(np.isnan(numbers), "the timestamp is NaN", _EXAMPLE)
        if numbers.min() >= _FIRST_DAY and numbers.max() < _LAST_DAY and (numbers % 1).any():
            self._notify("timestamps look like a spreadsheet's days, and are read so")
            return self._from_wall_clock(np.rint((numbers - _EPOCH_DAY) * DAY).astype(int) * SECOND)
        # Seconds to nanoseconds: each unit's present day is a thousand times the last one's.
        sizes = np.array(list(_TICKS.values()))
        return _scaled(numbers, sizes[np.searchsorted([10**11, 10**14, 10**17], numbers)])

    def _from_wall_clock(self, readings: Ints) -> Ints:
        if self._zone is None:
            self._notify(
                "timestamps have no zone and are read as UTC; --assume-zone says otherwise"
            )
        if self._zone is None or self._zone.key == "UTC":
            return readings
        # Clocks change on a whole minute.
        minutes = pc.dictionary_encode(readings // (60 * SECOND))
        offsets = []
        for minute in minutes.dictionary.to_pylist():
            moment = (_EPOCH + timedelta(minutes=minute)).replace(tzinfo=self._zone)
            if (offset := moment.utcoffset()) != moment.replace(fold=1).utcoffset():
                offset = None
                self._notify(
                    f"times that the clocks of {self._zone} repeat or skip on {moment.date()} "
                    "count as gaps; export with offsets to keep them"
                )
            offsets.append(offset)
        ahead = np.array(offsets, "timedelta64[ns]")[minutes.indices]
        return np.where(np.isnat(ahead), UNKNOWN, readings - ahead.astype(np.int64))

    def _from_text(self, texts: list[str]) -> Ints:
        times, is_naive = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
        numbers = [float(t.replace(",", ".")) if _NUMBER.fullmatch(t) else np.nan for t in texts]
        if not (is_date := np.isnan(numbers)).all():
            times = self._from_numbers(np.nan_to_num(numbers, nan=numbers[is_date.argmin()]))
        day_first = self._is_day_first(texts)
        for row in np.flatnonzero(is_date).tolist():
            if (moment := _parse_date(text := texts[row], day_first, self._zone)) is None:
                cause = f"{text[:40]!r} is not a timestamp" if text else "the timestamp is empty"
                zoned = re.search(r":\d\d [A-Z]{3,4}\b", text)
                other = "name its zone with --assume-zone" if zoned else "remove the row"
                raise CellError(row, cause, f"{_EXAMPLE}, or {other}")
            if not 1970 <= moment.year < 2200:
                raise CellError(row, _OUT_OF_RANGE, _EXAMPLE)
            if is_wall_clock := self._is_wall_clock(moment):
                moment = moment.replace(tzinfo=UTC)
            times[row], is_naive[row] = (moment - _EPOCH) // _EPOCH.resolution * 1000, is_wall_clock
        if is_naive.any():
            times[is_naive] = self._from_wall_clock(times[is_naive])
        return times

    def _is_wall_clock(self, moment: datetime) -> bool:
        """sysstat writes the winter's abbreviation all year, after the time on the wall clock."""
        if not (name := moment.tzname()) or name.startswith("UTC"):
            return moment.tzinfo is None
        if self._zone and name in _seasons(self._zone):
            return not _is_called(name, moment, self._zone)
        if (zone := _ZONE_OF.get(name)) and not _is_called(name, moment, ZoneInfo(zone)):
            self._notify(
                f"times in summer are marked {name}, and are read as winter time; if they are the "
                f"wall clock's, as sysstat's are, give a zone such as --assume-zone {zone}"
            )
        return False

    def _is_day_first(self, texts: list[str]) -> bool:
        dates = {row: found for row, text in enumerate(texts) if (found := _YEAR_LAST.search(text))}
        if not self._order and any(int(d[1]) > 12 or d[2] == "." for d in dates.values()):
            self._order = "dmy"
        elif not self._order and any(int(date[3]) > 12 for date in dates.values()):
            self._order = "mdy"
        day_first = self._order == "dmy"
        for row, date in dates.items():
            if not self._order:
                cause = f"{texts[row][:40]!r} could start with the day or the month"
                raise DoubtError(row, cause, "Pass --date-order dmy or --date-order mdy")
            if int(date[3 if day_first else 1]) > 12:
                first = "day" if day_first else "month"
                cause = f"{texts[row][:40]!r} does not start with the {first}"
                raise CellError(row, cause, "Write every date the same way")
            if len(date[4]) == 2 and not self._told:
                self._notify("dates have no four-digit year, and are read with the year last")
        return day_first


def _as_typed(column: pa.Array) -> pa.Array:
    """ISO 8601 and epochs as Arrow reads them, which is many times faster. It refuses all else."""
    types = [pa.timestamp("ns", "UTC"), pa.timestamp("ns")] if column.type == pa.string() else []
    if types and re.fullmatch(r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?", column[0].as_py()):
        types = [pa.int64(), pa.float64()]
    for each in types:
        with suppress(pa.ArrowInvalid):
            # A cast goes on past its first failure, and each is slow.
            column[:1].cast(each)
            return column.cast(each)
    return column


def _scaled(ticks: NDArray[Any], size: int | Ints) -> Ints:
    """From ticks of this many nanoseconds."""
    CellError.refuse(~((ticks >= 0) & (ticks < _LATEST // size)), _OUT_OF_RANGE, _EXAMPLE)
    if ticks.dtype.kind != "f":
        return np.asarray(ticks * size)
    # A float holds microseconds at best, and may fall just short of the one that was meant.
    return np.asarray(np.rint(ticks * (size / 1000)).astype(np.int64) * 1000)


def _is_called(name: str, moment: datetime, zone: ZoneInfo) -> bool:
    return any(moment.replace(tzinfo=zone, fold=fold).tzname() == name for fold in (0, 1))


def _seasons(zone: ZoneInfo | None) -> dict[str | None, timedelta | None]:
    """A zone's abbreviations, with their offsets."""
    days = [datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)] if zone else []
    return {each.tzname(): each.utcoffset() for each in days}


# Each block of a long file, and each file of a folder, has much the same times.
@lru_cache(1 << 17)
def _parse_date(text: str, day_first: bool, zone: ZoneInfo | None) -> datetime | None:
    # dateutil takes minutes over a megabyte.
    if len(text) > 100:
        return None
    text = _UTC_NAME.sub("+00:00", _BEFORE_OFFSET.sub("", text))
    with suppress(ValueError):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}" if text.isdigit() else text)
    day_first = day_first and bool(_YEAR_LAST.search(text))
    parse = partial(parser.parse, text, dayfirst=day_first, tzinfos=partial(_offset, zone))
    with suppress(ValueError, OverflowError):
        # The parser fills in what is absent, so two different fillings expose a partial date.
        one, other = (parse(default=datetime.fromisoformat(d)) for d in ("20000101", "20040303"))
        return one if one == other else None
    return None


def _offset(zone: ZoneInfo | None, name: str | None, offset: int | None) -> int | timezone | None:
    if not name or offset is not None:
        return offset
    usual = timedelta(hours=_HOURS_AHEAD[name]) if name in _HOURS_AHEAD else None
    if (known := _seasons(zone).get(name, usual)) is None:
        raise ValueError(f"the abbreviation {name} names no single zone")
    return timezone(known, name)
