"""The timestamp column, as seconds since the epoch."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from dateutil import parser

from analytics._arrays import Floats, Ints
from analytics.history._cells import Labels, is_text
from analytics.history._dialect import CellError, Dialect

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_LATEST = 7_258_118_400  # the year 2200
_NUMBER = re.compile(r"\d+(?:[.,]\d*)?(?:[eE]\+?\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_YEAR_LAST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2}(?:\d{2})?\b")
_UTC_NAME = re.compile(r"\s*(?:UTC|GMT|z)$")
# Spreadsheets count days from 1899-12-30. These are the years 1990 and 2100.
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = (32_874, 73_051), 25_569
_EXAMPLE = "Write it like 2024-01-22T13:05:00Z, or as time since the epoch"

Notify = Callable[[str], None]


def parse_timestamps(column: pa.Array, dialect: Dialect, notify: Notify) -> Ints:
    if column.null_count:
        row = int(column.is_null().to_numpy(zero_copy_only=False).argmax())
        raise CellError(row, "the timestamp is empty", _EXAMPLE)
    if pa.types.is_timestamp(column.type) and (column.type.tz or dialect.zone is None):
        if not column.type.tz:
            _notify_no_zone(notify)
        seconds = column.cast(pa.int64()).to_numpy() // _TICKS_A_SECOND[column.type.unit]
    elif is_text(column) or pa.types.is_temporal(column.type):
        seconds = _from_text(Labels.of(column), dialect, notify)
    else:
        seconds = _from_numbers(column.cast(pa.float64(), safe=False).to_numpy(), notify)
    if (outside := ~((seconds >= 0) & (seconds < _LATEST))).any():
        raise CellError(int(outside.argmax()), "the timestamp is not in 1970 to 2199", _EXAMPLE)
    return np.asarray(seconds, np.int64)


def _from_numbers(numbers: Floats, notify: Notify) -> Floats:
    low, high = _SPREADSHEET_DAYS
    if ((numbers >= low) & (numbers < high)).all() and (numbers % 1).any():
        notify("timestamps look like a spreadsheet's days, and are read so, in UTC")
        return np.round((numbers - _SPREADSHEET_EPOCH) * 86_400)
    # Seconds to nanoseconds: each unit's present day is a thousand times the last one's.
    thousands = np.searchsorted([1e11, 1e14, 1e17], numbers)
    # A float cannot hold nanoseconds, and may fall just short of the whole second.
    return np.asarray(np.floor(numbers / 1000.0**thousands + 1e-6))


def _from_text(labels: Labels, dialect: Dialect, notify: Notify) -> Floats:
    cells = labels.in_use()
    seconds = np.full(len(labels.names), np.nan)
    numbers = {
        code: float(text.replace(",", "."))
        for code, text in cells
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text)
    }
    if numbers:
        seconds[list(numbers)] = _from_numbers(np.array(list(numbers.values())), notify)
    dates = [(code, text) for code, text in cells if code not in numbers]
    day_first = _is_day_first(labels, dates, dialect)
    for code, text in dates:
        moment = _parse_date(text, day_first)
        if moment is None:
            raise labels.error(code, f"{text[:40]!r} is not a timestamp", _EXAMPLE)
        if moment.tzinfo is None:
            if dialect.zone is None:
                _notify_no_zone(notify)
            moment = moment.replace(tzinfo=dialect.zone or UTC)
        seconds[code] = moment.timestamp()
    return np.asarray(np.floor(seconds)[labels.codes])


def _notify_no_zone(notify: Notify) -> None:
    notify("timestamps have no zone and are read as UTC; --assume-zone says otherwise")


def _parse_date(text: str, day_first: bool) -> datetime | None:
    text = _UTC_NAME.sub("+00:00", text)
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
                dayfirst=day_first and bool(_YEAR_LAST.match(text)),
                tzinfos=_offset_or_refuse,
            )
            for filling in ("2000-01-01", "2004-03-03")
        }
    except (ValueError, OverflowError):
        return None
    return readings.pop() if len(readings) == 1 else None


def _offset_or_refuse(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"the abbreviation {name} names no single zone")
    return offset


def _is_day_first(labels: Labels, dates: list[tuple[int, str]], dialect: Dialect) -> bool:
    found = {code: match for code, text in dates if (match := _YEAR_LAST.match(text))}
    if not found:
        return False
    if dialect.date_order:
        day_first = dialect.date_order == "dmy"
    elif any(int(match[1]) > 12 or match[2] == "." for match in found.values()):
        day_first = True
    elif any(int(match[3]) > 12 for match in found.values()):
        day_first = False
    else:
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
    return day_first
