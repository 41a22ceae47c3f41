"""A query of the ledger, in CloudKitty's words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from analytics.usage._calendar import BillingCalendar, Period
from ceilometer_tiered.core import TieredError, suggest

LABELS = ("project_id", "user_id", "resource_id", "flavor", "meter")

_ALIASES = {
    "project": "project_id",
    "user": "user_id",
    "resource": "resource_id",
    "id": "resource_id",
    "flavor_name": "flavor",
    "type": "meter",
    "time": "hour",
    "time-d": "day",
    "time-m": "month",
    "period": "month",
}
_FILTERS = (*LABELS, "calculation")
_FILTER_NAMES = (*_FILTERS, *(alias for alias, name in _ALIASES.items() if name in _FILTERS))
# A container's name can hold a comma.
_NEXT_FILTER = re.compile(rf",(?=(?:{'|'.join(_FILTER_NAMES)}):)")


@dataclass(frozen=True)
class UsageQuery:
    """A range of whole hours, with its grouping. `project` is the only one the caller may see."""

    begin: int
    end: int
    labels: tuple[str, ...]
    period: Period | None
    filters: Mapping[str, list[str]]
    project: str | None


def parse_query(
    calendar: BillingCalendar,
    now: int,
    *,
    project: str | None,
    begin: str | None = None,
    end: str | None = None,
    groupby: Iterable[str] = (),
    filters: Iterable[str] = (),
) -> UsageQuery:
    """Read a query. An hour counts if it starts in the range, so adjacent ranges share none."""
    if begin:
        first = calendar.parse(begin)
    else:
        first = calendar.start(Period.MONTH, calendar.parse(end) - 1 if end else now)
    last = calendar.parse(end) if end else calendar.end(Period.MONTH, first)
    if last <= first:
        raise TieredError("'end' is not after 'begin'", "Give a later end")
    words = [word.strip() for text in groupby for word in text.split(",") if word.strip()]
    groups = {_named(word, (*LABELS, *Period), "grouped") for word in words}
    return UsageQuery(
        calendar.ceiling(Period.HOUR, first),
        calendar.ceiling(Period.HOUR, last),
        tuple(label for label in LABELS if label in groups or label == "meter"),
        next((period for period in Period if period in groups), None),
        _parse_filters(filters),
        project,
    )


def _parse_filters(texts: Iterable[str]) -> dict[str, list[str]]:
    filters = defaultdict(list)
    for text in (part for each in texts for part in _NEXT_FILTER.split(each)):
        name, colon, value = text.partition(":")
        if not colon:
            raise TieredError(f"{text!r} is not a filter", "Write it like project_id:ID")
        filters[_named(name.strip(), _FILTERS, "filtered")].append(value)
    return dict(filters)


def _named(word: str, known: tuple[str, ...], done: str) -> str:
    if (name := _ALIASES.get(word, word)) not in known:
        raise TieredError(f"usage cannot be {done} by {word!r}", suggest(word, known))
    return name
