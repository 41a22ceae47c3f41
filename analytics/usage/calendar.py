"""Hours, days and months in the billing time zone. Each lies wholly within one of the next."""

from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import StrEnum, TieredError
from ceilometer_tiered.core.times import HOUR

_YEARS = range(1971, 9000)


class Period(StrEnum):
    HOUR = "hour"
    DAY = "day"
    MONTH = "month"


class BillingCalendar:
    """The periods of one zone, in seconds since the epoch. Each holds its start, not its end."""

    def __init__(self, zone: ZoneInfo) -> None:
        self.zone = zone
        self.around = lru_cache(maxsize=1 << 14)(self._around)

    def start(self, period: Period, moment: int) -> int:
        return self.around(period, moment)[0]

    def end(self, period: Period, moment: int) -> int:
        return self.around(period, moment)[1]

    def ceiling(self, period: Period, moment: int) -> int:
        start, end = self.around(period, moment)
        return start if start == moment else end

    def bounds(self, period: Period, begin: int, end: int) -> list[int]:
        """The start of each period that has any of this time, and then the end of the last."""
        bounds = [self.start(period, begin)]
        while bounds[-1] < end:
            bounds.append(self.end(period, bounds[-1]))
        return bounds

    def starts(self, period: Period, begin: int, end: int) -> list[int]:
        return self.bounds(period, begin, end)[:-1]

    def name_of_month(self, moment: int) -> str:
        return f"{datetime.fromtimestamp(moment, self.zone):%Y-%m}"

    def name_of(self, begin: int, end: int) -> str:
        """A span on the local calendar, in ISO 8601: a month, a day, an hour, or first/last."""
        first, last = (datetime.fromtimestamp(each, self.zone) for each in (begin, end - 1))
        if self.is_whole(Period.MONTH, begin, end):
            names = [f"{first:%Y-%m}", f"{last:%Y-%m}"]
        elif self.is_whole(Period.DAY, begin, end):
            names = [str(first.date()), str(last.date())]
        else:
            hours = begin, self.start(Period.HOUR, end - 1)
            names = [datetime.fromtimestamp(h, self.zone).isoformat("T", "minutes") for h in hours]
        return "/".join(dict.fromkeys(names))

    def is_whole(self, period: Period, begin: int, end: int) -> bool:
        return self.start(period, begin) == begin and self.start(period, end) == end

    def parse(self, text: str, months_later: int = 0) -> int:
        """An ISO 8601 time, date or month. One that names no zone is in the billing zone."""
        for written in (text.strip(), f"{text.strip()}-01"):
            with suppress(ValueError):
                moment = datetime.fromisoformat(written)
                if moment.year in _YEARS:
                    year, month = divmod(moment.year * 12 + moment.month - 1 + months_later, 12)
                    day = min(moment.day, monthrange(year, month + 1)[1])
                    moment = moment.replace(year, month + 1, day)
                    return int(moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp())
        raise TieredError(
            f"{text!r} is not a time", "Write it like 2024-01, 2024-01-22 or 2024-01-22T06:00:00Z"
        )

    def parse_month(self, name: str) -> int:
        with suppress(TieredError):
            if self.name_of_month(month := self.parse(name)) == name:
                return month
        raise TieredError(f"{name!r} is not a month", "Write it like 2024-01")

    def _around(self, period: Period, moment: int) -> tuple[int, int]:
        day = datetime.fromtimestamp(moment, self.zone).date()
        # Some zones have put their clocks back across midnight.
        if moment >= self._midnight(day + timedelta(1)):
            day += timedelta(1)
        if period is Period.MONTH:
            first = day.replace(day=1)
            return self._midnight(first), self._midnight((first + timedelta(31)).replace(day=1))
        start, end = self._midnight(day), self._midnight(day + timedelta(1))
        if period is Period.DAY:
            return start, end
        hour = moment - (moment - start) % HOUR
        return hour, min(hour + HOUR, end)

    def _midnight(self, day: date) -> int:
        return int(datetime.combine(day, time(), self.zone).timestamp())
