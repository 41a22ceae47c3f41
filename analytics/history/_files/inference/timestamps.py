"""The timestamp column, as seconds since the epoch."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from dateutil import parser

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.history._dialect import CellError, Dialect, Notify
from analytics.history._files.inference.cells import Labels, is_text
from ceilometer_tiered.core.times import DAY

_Order = Literal["dmy", "mdy"]

# Stands for a wall-clock time that a change of the clocks repeats or skips.
UNKNOWN = -1

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_OLD, _LATEST = 946_684_800, 7_258_118_400  # the years 2000 and 2200
_EPOCH = datetime.fromisoformat("1970-01-01")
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
_NO_ZONE = "timestamps have no zone and are read as UTC; --assume-zone says otherwise"


def parse_timestamps(column: pa.Array, dialect: Dialect, notify: Notify) -> Ints:
    if pa.types.is_dictionary(column.type) and not is_text(column):
        column = column.dictionary_decode()
    if column.null_count:
        row = int(column.is_null().to_numpy(zero_copy_only=False).argmax())
        raise CellError(row, "the timestamp is empty", _EXAMPLE)
    if pa.types.is_timestamp(column.type):
        seconds = column.cast(pa.int64()).to_numpy() // _TICKS_A_SECOND[column.type.unit]
        if not column.type.tz:
            seconds = _from_wall_clock(seconds, dialect, notify)
    elif is_text(column) or pa.types.is_temporal(column.type):
        seconds = _from_text(Labels.of(column), dialect, notify)
    else:
        numbers = column.cast(pa.float64(), safe=False).to_numpy()
        if (absent := np.isnan(numbers)).any():
            raise CellError(int(absent.argmax()), "the timestamp is NaN", _EXAMPLE)
        seconds = _from_numbers(numbers, dialect, notify)
    _require_in_range(seconds)
    if (old := seconds < _OLD).any():
        _require_no_unset(seconds, old)
        notify("some timestamps are read as before the year 2000; check that they are times")
    if seconds.dtype.kind == "f":
        seconds = np.nan_to_num(seconds, nan=UNKNOWN)
    return np.asarray(seconds, np.int64)


def _require_in_range(seconds: Floats) -> None:
    if (outside := (seconds < 0) | (seconds >= _LATEST)).any():
        raise CellError(int(outside.argmax()), "the timestamp is not in 1970 to 2199", _EXAMPLE)


def _require_no_unset(seconds: Floats, old: Mask) -> None:
    """Refuse times from a clock that was not set.

    A trace may count from 0 throughout, but among real dates 1970 is an unset clock.
    """
    if not old.all() and (unset := seconds < 365 * DAY).any():
        cause = "the timestamp is in 1970, decades before the others"
        raise CellError(int(unset.argmax()), cause, "Mend or remove the stray timestamp")


def _from_numbers(numbers: Floats, dialect: Dialect, notify: Notify) -> Floats:
    low, high = _SPREADSHEET_DAYS
    if ((numbers >= low) & (numbers < high)).all() and (numbers % 1).any():
        notify("timestamps look like a spreadsheet's days, and are read so")
        return _from_wall_clock(np.round((numbers - _SPREADSHEET_EPOCH) * DAY), dialect, notify)
    # Seconds to nanoseconds: each unit's present day is a thousand times the last one's.
    thousands = np.searchsorted([1e11, 1e14, 1e17], numbers)
    # A float cannot hold nanoseconds, and may fall just short of the whole second.
    return np.asarray(np.floor(numbers / 1000.0**thousands + 1e-6))


def _from_wall_clock(readings: Floats, dialect: Dialect, notify: Notify) -> Floats:
    if dialect.zone is None:
        notify(_NO_ZONE)
        return readings
    _require_in_range(readings)
    distinct, rows = np.unique(readings, return_inverse=True)
    moments = (_EPOCH + timedelta(seconds=reading) for reading in distinct.tolist())
    return np.array([_seconds(moment, dialect, notify) for moment in moments])[rows]


def _seconds(moment: datetime, dialect: Dialect, notify: Notify) -> float:
    """Seconds since the epoch, or NaN if the clock showed this time twice or never."""
    if moment.tzinfo is None:
        if dialect.zone is None:
            notify(_NO_ZONE)
        moment = moment.replace(tzinfo=dialect.zone or UTC)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            notify(
                f"times that the clocks of {dialect.zone} repeat or skip on {moment.date()} "
                "count as gaps; export with offsets to keep them"
            )
            return np.nan
    return moment.timestamp()


def _from_text(labels: Labels, dialect: Dialect, notify: Notify) -> Floats:
    # Arrow reads ISO 8601 with offsets many times faster, and refuses all else.
    with suppress(pa.ArrowInvalid):
        if labels.filled.all():
            exact = pa.array(labels.names[:-1], pa.string()).cast(pa.timestamp("ns", "UTC"))
            return np.asarray((exact.cast(pa.int64()).to_numpy() // 10**9)[labels.codes], float)
    cells = labels.in_use()
    seconds = np.full(len(labels.names), np.nan)
    numbers = {
        code: float(text.replace(",", "."))
        for code, text in cells
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text)
    }
    if numbers:
        seconds[list(numbers)] = _from_numbers(np.array(list(numbers.values())), dialect, notify)
    dates = [(code, text) for code, text in cells if code not in numbers]
    day_first = _is_day_first(labels, dates, dialect, notify)
    for code, text in dates:
        moment = _parse_date(text, day_first, dialect.zone)
        if moment is None:
            cause = f"{text[:40]!r} is not a timestamp" if text else "the timestamp is empty"
            zoned = re.search(r":\d\d [A-Z]{3,4}\b", text)
            other = "name its zone with --assume-zone" if zoned else "remove the row"
            raise labels.error(code, cause, f"{_EXAMPLE}, or {other}")
        seconds[code] = _seconds(_in_season(moment, dialect.zone, notify), dialect, notify)
    return np.asarray(np.floor(seconds)[labels.codes])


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
    return _orders(list(filter(None, map(_YEAR_LAST.search, Labels.of(column).names))))


def _orders(dates: Collection[re.Match[str]]) -> list[_Order]:
    if any(int(date[1]) > 12 or date[2] == "." for date in dates):
        return ["dmy"]
    return ["mdy"] if any(int(date[3]) > 12 for date in dates) else ["dmy", "mdy"]


def _is_day_first(
    labels: Labels, dates: list[tuple[int, str]], dialect: Dialect, notify: Notify
) -> bool:
    found = {code: match for code, text in dates if (match := _YEAR_LAST.search(text))}
    if not found:
        return False
    order, *others = [dialect.date_order] if dialect.date_order else _orders(found.values())
    day_first = order == "dmy"
    if others:
        code = next(iter(found))
        raise labels.error(
            code,
            f"{labels.names[code]!r} could start with the day or the month",
            "Pass --date-order dmy or --date-order mdy",
        )
    for code, match in found.items():
        if int(match[3 if day_first else 1]) > 12:
            raise labels.error(
                code,
                f"{labels.names[code]!r} does not start with the {'day' if day_first else 'month'}",
                "Write every date the same way",
            )
    if not dialect.date_order and any(len(match[4]) == 2 for match in found.values()):
        notify("dates have no four-digit year, and are read with the year last")
    return day_first
