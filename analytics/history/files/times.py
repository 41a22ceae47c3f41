"""The timestamp column, as nanoseconds since the epoch."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache, partial
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from analytics.common.arrays import Ints, Mask
from analytics.history.files.table import Texts, is_text
from analytics.history.request import CellError, Dialect, Notify
from ceilometer_tiered.core.times import DAY

_Order = Literal["dmy", "mdy"]

# Stands for a wall-clock time that a change of the clocks repeats or skips.
UNKNOWN = -1
SECOND = 10**9

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_OLD, _LATEST = 946_684_800, 7_258_118_400  # the years 2000 and 2200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"\d+(?:[.,]\d*)?(?:[eE]\+?\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?")
_YEAR_LAST = re.compile(r"(?<![\w./:-])(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
# dateutil would read GMT+2 as POSIX does, two hours behind.
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
_UTC_NAME = re.compile(r"\s*(?:UTC|GMT|z)$")
# Spreadsheets count days from 1899-12-30. These are the years 1990 and 2100.
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = (32_874, 73_051), 25_569
# Others, such as CST and IST, mean different things in different places.
_HOURS_AHEAD = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
_ABBREVIATIONS: dict[str | None, timedelta | None] = {
    name: timedelta(hours=hours) for name, hours in _HOURS_AHEAD.items()
}
# A zone for each of those that has summer time.
_ZONE_OF = {"WET": "Europe/Lisbon", "CET": "Europe/Paris", "EET": "Europe/Athens"}
# dateutil takes minutes over a megabyte.
_LONGEST = 100
_EXAMPLE = "Write it like 2024-01-22T13:05:00Z, or as time since the epoch"
_OUT_OF_RANGE = "the timestamp is not in 1970 to 2199"
_NO_ZONE = "timestamps have no zone and are read as UTC; --assume-zone says otherwise"


def parse_times(column: pa.Array, dialect: Dialect, notify: Notify) -> Ints:
    if pa.types.is_dictionary(column.type):
        distinct = column.dictionary
        if is_text(distinct) and len(distinct) and not distinct.null_count:
            distinct = _as_typed(distinct.cast(pa.string()))
        column = distinct.take(column.indices)
    if column.null_count:
        _refuse(column.is_null().to_numpy(zero_copy_only=False), "the timestamp is empty")
    column = _as_typed(column.cast(pa.string())) if is_text(column) else column
    if pa.types.is_timestamp(column.type):
        ticks, size = column.cast(pa.int64()).to_numpy(), _TICKS_A_SECOND[column.type.unit]
        times = _scaled(ticks, SECOND // size)
        times = times if column.type.tz else _from_wall_clock(times, dialect, notify)
    elif is_text(column) or pa.types.is_temporal(column.type):
        times = _from_text(Texts.of(column), dialect, notify)
    else:
        is_whole = pa.types.is_integer(column.type)
        numbers = column.cast(pa.int64() if is_whole else pa.float64(), safe=False).to_numpy()
        times = _from_numbers(numbers, dialect, notify)
    if times.min() < _OLD * SECOND and (old := (times < _OLD * SECOND) & (times != UNKNOWN)).any():
        # A trace may count from 0 throughout, but among real dates 1970 is an unset clock.
        if times.max() >= _OLD * SECOND:
            cause = "the timestamp is in 1970, decades before the others"
            _refuse(old & (times < 365 * DAY * SECOND), cause, "Mend or remove the stray timestamp")
        notify("some timestamps are read as before the year 2000; check that they are times")
    return times


def _refuse(rows: Mask, cause: str, remedy: str = _EXAMPLE) -> None:
    if rows.any():
        raise CellError(int(rows.argmax()), cause, remedy)


def _as_typed(text: pa.Array) -> pa.Array:
    """ISO 8601 and epochs as Arrow reads them, which is many times faster. It refuses all else."""
    types = [pa.timestamp("ns", "UTC"), pa.timestamp("ns")]
    if re.fullmatch(r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?", text[0].as_py()):
        types = [pa.int64(), pa.float64()]
    for each in types:
        with suppress(pa.ArrowInvalid):
            # A cast goes on past its first failure, and each is slow.
            text[:1].cast(each)
            return text.cast(each)
    return text


def _scaled(ticks: NDArray[Any], size: int | Ints) -> Ints:
    """From ticks of this many nanoseconds."""
    _refuse(~((ticks >= 0) & (ticks < _LATEST * SECOND // size)), _OUT_OF_RANGE)
    if ticks.dtype.kind != "f":
        return np.asarray(ticks * size)
    # A float holds microseconds at best, and may fall just short of the one that was meant.
    return np.asarray(np.rint(ticks * (size / 1000)).astype(np.int64) * 1000)


def _from_numbers(numbers: NDArray[Any], dialect: Dialect, notify: Notify) -> Ints:
    _refuse(np.isnan(numbers), "the timestamp is NaN")
    low, high = _SPREADSHEET_DAYS
    if low <= numbers.min() and numbers.max() < high and (numbers % 1).any():
        notify("timestamps look like a spreadsheet's days, and are read so")
        seconds = np.rint((numbers - _SPREADSHEET_EPOCH) * DAY).astype(np.int64)
        return _from_wall_clock(seconds * SECOND, dialect, notify)
    # Seconds to nanoseconds: each unit's present day is a thousand times the last one's.
    sizes = np.array([SECOND, 10**6, 1000, 1])
    return _scaled(numbers, sizes[np.searchsorted([10**11, 10**14, 10**17], numbers)])


def _from_wall_clock(readings: Ints, dialect: Dialect, notify: Notify) -> Ints:
    if dialect.zone is None:
        notify(_NO_ZONE)
    if dialect.zone is None or dialect.zone.key == "UTC":
        return readings
    # Clocks change on a whole minute.
    minutes = pc.dictionary_encode(readings // (60 * SECOND))
    moments = (_EPOCH + timedelta(minutes=each) for each in minutes.dictionary.to_pylist())
    starts = np.array([_moment(each.replace(tzinfo=None), dialect, notify) for each in moments])
    starts = starts[minutes.indices.to_numpy()]
    return np.where(starts == UNKNOWN, UNKNOWN, starts + readings % (60 * SECOND))


def _moment(moment: datetime, dialect: Dialect, notify: Notify) -> int:
    if moment.tzinfo is None:
        if dialect.zone is None:
            notify(_NO_ZONE)
        moment = moment.replace(tzinfo=dialect.zone or UTC)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            notify(
                f"times that the clocks of {dialect.zone} repeat or skip on {moment.date()} "
                "count as gaps; export with offsets to keep them"
            )
            return UNKNOWN
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1000


def _from_text(texts: Texts, dialect: Dialect, notify: Notify) -> Ints:
    cells = dict(enumerate(texts.names[:-1]))
    times = np.zeros(len(cells), np.int64)
    numbers = {
        code: float(text.replace(",", "."))
        for code, text in cells.items()
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text)
    }
    dates = {code: text for code, text in cells.items() if code not in numbers}
    # Here a cell is known by its code, and not by its row.
    try:
        day_first = _is_day_first(dates, dialect, notify)
        for code, text in dates.items():
            if (moment := _parse_date(text, day_first, dialect.zone)) is None:
                cause = f"{text[:40]!r} is not a timestamp" if text else "the timestamp is empty"
                zoned = re.search(r":\d\d [A-Z]{3,4}\b", text)
                other = "name its zone with --assume-zone" if zoned else "remove the row"
                raise CellError(code, cause, f"{_EXAMPLE}, or {other}")
            if not 1970 <= moment.year < 2200:
                raise CellError(code, _OUT_OF_RANGE, _EXAMPLE)
            times[code] = _moment(_in_season(moment, dialect.zone, notify), dialect, notify)
        if numbers:
            filled = np.array([numbers.get(code, next(iter(numbers.values()))) for code in cells])
            times[list(numbers)] = _from_numbers(filled, dialect, notify)[list(numbers)]
    except CellError as error:
        raise CellError(
            int(np.argmax(texts.codes == error.row)), error.cause, error.remedy
        ) from None
    return times[texts.codes]


def _in_season(moment: datetime, zone: ZoneInfo | None, notify: Notify) -> datetime:
    """The moment, without an abbreviation that its zone does not use on that day.

    sysstat writes the winter one all year, after the time on the wall clock.
    """
    name = moment.tzname()
    if name is None or name.startswith("UTC"):
        return moment
    if zone and name in _seasons(zone):
        return moment if _is_called(name, moment, zone) else moment.replace(tzinfo=None)
    if name in _ZONE_OF and not _is_called(name, moment, ZoneInfo(_ZONE_OF[name])):
        notify(
            f"times in summer are marked {name}, and are read as winter time; if they are the "
            f"wall clock's, as sysstat's are, give a zone such as --assume-zone {_ZONE_OF[name]}"
        )
    return moment


def _is_called(name: str, moment: datetime, zone: ZoneInfo) -> bool:
    return any(moment.replace(tzinfo=zone, fold=fold).tzname() == name for fold in (0, 1))


def _seasons(zone: ZoneInfo | None) -> dict[str | None, timedelta | None]:
    """A zone's abbreviations, with their offsets."""
    days = [datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)] if zone else []
    return {each.tzname(): each.utcoffset() for each in days}


# Each block of a long file, and each file of a folder, has much the same times.
@lru_cache(1 << 17)
def _parse_date(text: str, day_first: bool, zone: ZoneInfo | None) -> datetime | None:
    if len(text) > _LONGEST:
        return None
    text = _UTC_NAME.sub("+00:00", _BEFORE_OFFSET.sub("", text))
    try:
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}" if text.isdigit() else text)
    except ValueError:
        pass
    try:
        # The parser fills in what is absent, so two different fillings expose a partial date.
        readings = {
            parser.parse(
                text,
                default=datetime.fromisoformat(filling),
                dayfirst=day_first and bool(_YEAR_LAST.search(text)),
                tzinfos=partial(_offset_or_refuse, zone),
            )
            for filling in ("2000-01-01", "2004-03-03")
        }
    except (ValueError, OverflowError):
        return None
    return readings.pop() if len(readings) == 1 else None


def _offset_or_refuse(
    zone: ZoneInfo | None, name: str | None, offset: int | None
) -> int | timezone | None:
    if not name or offset is not None:
        return offset
    if (known := (_ABBREVIATIONS | _seasons(zone)).get(name)) is None:
        raise ValueError(f"the abbreviation {name} names no single zone")
    return timezone(known, name)


def date_orders_in(column: pa.Array) -> list[_Order]:
    """The orders that dates may be in: one if a date settles it, none if the year is not last."""
    if not is_text(column) or not _YEAR_LAST.search(column[0].as_py() or ""):
        return []
    return _orders(list(filter(None, map(_YEAR_LAST.search, Texts.of(column).names))))


def _orders(dates: Collection[re.Match[str]]) -> list[_Order]:
    if any(int(date[1]) > 12 or date[2] == "." for date in dates):
        return ["dmy"]
    return ["mdy"] if any(int(date[3]) > 12 for date in dates) else ["dmy", "mdy"]


def _is_day_first(dates: dict[int, str], dialect: Dialect, notify: Notify) -> bool:
    found = {code: match for code, text in dates.items() if (match := _YEAR_LAST.search(text))}
    if not found:
        return False
    order, *others = [dialect.date_order] if dialect.date_order else _orders(found.values())
    day_first = order == "dmy"
    if others:
        code = next(iter(found))
        raise CellError(
            code,
            f"{dates[code][:40]!r} could start with the day or the month",
            "Pass --date-order dmy or --date-order mdy",
        )
    for code, match in found.items():
        if int(match[3 if day_first else 1]) > 12:
            raise CellError(
                code,
                f"{dates[code][:40]!r} does not start with the {'day' if day_first else 'month'}",
                "Write every date the same way",
            )
    if not dialect.date_order and any(len(match[4]) == 2 for match in found.values()):
        notify("dates have no four-digit year, and are read with the year last")
    return day_first
