"""Values as people read them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext

from markupsafe import Markup

from analytics.charts import compact, tag
from analytics.previews import preview_in_words
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.text import percent, plural
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_duration, parse_time

_UNKNOWN = "\N{EN DASH}"
_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)")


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
