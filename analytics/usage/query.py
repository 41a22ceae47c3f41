"""A query of the ledger, in CloudKitty's words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.marks import parse_marks
from ceilometer_tiered.core import TieredError, suggest

LABELS = ("project_id", "user_id", "resource_id", "flavor", "meter")
# The labels whose names are shown beside them.
NAMES = {"project_id": "project_name", "user_id": "user_name", "resource_id": "resource_name"}
METADATA = "metadata."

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
_FILTERS = (*LABELS, "calculation", "unit", "adjusts", "marks")
_METADATA_KEY = r"metadata\.[\w.-]{1,200}"


@dataclass(frozen=True)
class UsageQuery:
    """A range of whole hours, with its grouping. `project` is the only one the caller may see."""

    begin: int
    end: int
    labels: tuple[str, ...]
    period: Period | None
    filters: Mapping[str, list[str]]
    project: str | None
    # Only the adjustments to these months are wanted.
    adjusts: tuple[int, ...] = ()
    # Only the series that have one of these marks in a period are wanted.
    marks: int = 0


def parse_query(
    calendar: BillingCalendar,
    now: int,
    *,
    project: str | None,
    begin: str | None = None,
    end: str | None = None,
    groupby: Iterable[str] = (),
    filters: Iterable[str] = (),
    metadata: Sequence[str] = (),
) -> UsageQuery:
    """Read a query. An hour counts if it starts in the range, so adjacent ranges share none."""
    chosen = _parse_filters(filters, metadata)
    adjusts = tuple(map(calendar.parse_month, chosen.pop("adjusts", ())))
    marks = parse_marks(chosen.pop("marks", ()))
    if begin:
        first, last = calendar.parse(begin), calendar.parse(begin, months_later=1)
    elif adjusts:
        first, last = min(adjusts), calendar.end(Period.MONTH, max(now, *adjusts))
    else:
        first, last = calendar.around(Period.MONTH, calendar.parse(end) - 1 if end else now)
    last = calendar.parse(end) if end else last
    if last <= first:
        raise TieredError("'end' is not after 'begin'", "Give a later end")
    words = [word.strip() for text in groupby for word in text.split(",") if word.strip()]
    groups = {_named(word, (*LABELS, *Period, *metadata), "grouped") for word in words}
    return UsageQuery(
        calendar.ceiling(Period.HOUR, first),
        calendar.ceiling(Period.HOUR, last),
        (
            *(label for label in LABELS[:-1] if label in groups),
            *sorted(groups - {*LABELS, *Period}),
            "meter",
        ),
        next((period for period in Period if period in groups), None),
        chosen,
        project,
        adjusts,
        marks,
    )


def _parse_filters(texts: Iterable[str], metadata: Sequence[str]) -> dict[str, list[str]]:
    known = (*_FILTERS, *metadata)
    names = (*known, *(alias for alias, name in _ALIASES.items() if name in known))
    # A container's name can hold a comma.
    next_filter = re.compile(rf",(?=(?:{'|'.join(map(re.escape, names))}|{_METADATA_KEY}):)")
    filters = defaultdict(list)
    for text in (part for each in texts for part in next_filter.split(each)):
        name, colon, value = text.partition(":")
        if not colon:
            raise TieredError(f"{text!r} is not a filter", "Write it like project_id:ID")
        filters[_named(name.strip(), known, "filtered")].append(value)
    return dict(filters)


def _named(word: str, known: tuple[str, ...], done: str) -> str:
    if (name := _ALIASES.get(word, word)) not in known and not re.fullmatch(_METADATA_KEY, name):
        raise TieredError(f"usage cannot be {done} by {word!r}", suggest(word, known))
    return name
