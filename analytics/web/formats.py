"""Values as people read them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext

from markupsafe import Markup

from analytics.replay.wording import preview_in_words
from analytics.report.charts import compact, tag
from analytics.service.results import Json
from analytics.usage.calendar import BillingCalendar, Period
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.text import percent, plural
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_duration, parse_time

_UNKNOWN = "\N{EN DASH}"
_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)")

_CLOCK = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def count(number: int) -> str:
    return f"{number:,}"


def _percent_if_known(share: float | None, decimals: int = 0) -> str:
    return _UNKNOWN if share is None else percent(share, decimals)


def quantity(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def amount(exact: str | float) -> str:
    """A quantity as on an invoice: with two decimals, or two digits if that would leave zeros."""
    value = Decimal(str(exact))
    places = 1 - value.adjusted() if 0 < abs(value) < Decimal("0.01") else 2
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{value:,.{places}f}"


def prose(text: str) -> Markup:
    """The service's words, with each time in them written for people."""
    pieces = _TIME.split(text)
    for index in range(1, len(pieces), 2):
        with suppress(TieredError):
            pieces[index] = moment(pieces[index])
    return Markup().join(pieces)


def sentence(text: str) -> Markup:
    """Text as a sentence. Only a plain word takes a capital: names stay as they are spelt."""
    is_word = text.partition(" ")[0].rstrip(",:;").isalpha()
    start = text[:1].upper() if is_word else text[:1]
    return prose(f"{start}{text[1:].rstrip('.')}.")


def moment(written: str) -> Markup:
    return tag("time", _in_words(written), datetime=written)


def relative(written: str, now: int) -> Markup:
    seconds = now - parse_time(written)
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second"))
    size, unit = next((each for each in units if abs(seconds) >= each[0]), units[-1])
    span = plural(abs(seconds) // size, unit)
    words = f"{span} ago" if seconds > 0 else f"in {span}" if seconds else "just now"
    return tag("time", words, datetime=written, title=_in_words(written))


def _in_words(written: str) -> str:
    when = datetime.fromtimestamp(parse_time(written), UTC)
    return f"{when.day} {when:%b %Y, %H:%M} UTC"


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each
    for each in (amount, compact, count, plural, prose, quantity, sentence, moment, relative)
} | {"preview": preview_in_words, "duration": format_duration, "percent": _percent_if_known}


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
        return _CLOCK.sub(lambda found: self._hour(parse_time(found[0])), text)

    def _hour(self, moment: int, clock: str = "%H:%M") -> str:
        when = self._local(moment)
        start, end = self._calendar.around(Period.DAY, moment)
        # On the night of a clock change, two hours have one name.
        offset = "" if end - start == DAY else f" {when.isoformat()[-6:]}"
        return f"{when.day} {when:%b %Y}, {when.strftime(clock)}{offset}"

    def _local(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment, self._calendar.zone)
