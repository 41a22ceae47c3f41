"""Spans of usage as people read them, in the billing zone."""

import re
from datetime import datetime

from analytics.service import Json
from analytics.usage import BillingCalendar, Period
from ceilometer_tiered.core.times import DAY, parse_time

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


class PeriodNames:
    def __init__(self, calendar: BillingCalendar) -> None:
        self._calendar = calendar

    def of_total(self, total: Json) -> str:
        """A whole month by its name, and otherwise the days or the hour that it covers."""
        begin, end = parse_time(total["begin"]), parse_time(total["end"])
        first, last = self._local(begin), self._local(end - 1)
        if (begin, end) == self._calendar.around(Period.MONTH, begin):
            return f"{first:%b %Y}"
        if not self._calendar.is_whole(Period.DAY, begin, end):
            return self._hour(begin)
        if (first.year, first.month) != (last.year, last.month):
            return f"{first.day} {first:%b %Y} \N{EN DASH} {last.day} {last:%b %Y}"
        days = "\N{EN DASH}".join(dict.fromkeys(map(str, (first.day, last.day))))
        return f"{days} {first:%b %Y}"

    def of_month(self, name: str) -> str:
        return f"{self._local(self._calendar.parse_month(name)):%b %Y}"

    def month_at(self, time: str | None) -> str | None:
        return time and self._calendar.name_of_month(parse_time(time))

    def of_second(self, time: str) -> str:
        return self._hour(parse_time(time), "%H:%M:%S")

    def within(self, text: str) -> str:
        """The text, with its times in words."""
        return _TIME.sub(lambda found: self._hour(parse_time(found[0])), text)

    def _hour(self, moment: int, clock: str = "%H:%M") -> str:
        when = self._local(moment)
        start, end = self._calendar.around(Period.DAY, moment)
        # On the night of a clock change, two hours have one name.
        offset = "" if end - start == DAY else f" {when.isoformat()[-6:]}"
        return f"{when.day} {when:%b %Y}, {when.strftime(clock)}{offset}"

    def _local(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment, self._calendar.zone)
