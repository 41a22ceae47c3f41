"""Totals as CSV, in our columns or in FOCUS's. Tenants' text stays text."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.totals import Total
from analytics.usage.query import METADATA, NAMES, UsageQuery
from analytics.usage.resource_types import ResourceTypes
from ceilometer_tiered.core.text import spreadsheet_text
from ceilometer_tiered.core.times import format_time, parse_time

_FIGURES = ("quantity", "series", "samples", "coverage", "estimated", "closed", "adjusts")
_ROWS_AT_ONCE = 500
# The columns of FOCUS 1.2 that say what was used. The others need prices.
_FOCUS = (
    *("BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd"),
    *("ChargeCategory", "ChargeClass", "ChargeFrequency", "ConsumedQuantity", "ConsumedUnit"),
    *("ChargeDescription", "ResourceId", "ResourceName", "ResourceType", "ServiceCategory"),
    *("ServiceName", "SkuMeter", "SubAccountId", "SubAccountName", "Tags"),
    *("x_Calculation", "x_Adjusts", "x_Marks"),
)


def as_csv(query: UsageQuery, totals: Iterable[Total], calendar: BillingCalendar) -> Iterator[str]:
    """The CSV in pieces. The first comes only once the query has begun to answer."""
    texts = (*query.labels, "calculation", "unit")
    names = [NAMES[label] for label in query.labels if label in NAMES]

    @lru_cache(maxsize=16)
    def period(begin: str, end: str) -> str:
        return calendar.name_of(parse_time(begin), parse_time(end))

    rows = (
        [
            total["begin"],
            total["end"],
            *(spreadsheet_text(total[name]) for name in texts),
            total["exact"],
            *(total[name] for name in _FIGURES[1:]),
            period(total["begin"], total["end"]),
            " ".join(total["marks"]),
            *(spreadsheet_text(total[name]) for name in names),
            total["billed"],
            total["new_total"],
            " ".join(total["causes"]),
        ]
        for total in totals
    )
    header = ["begin", "end", *texts, *_FIGURES, "period", "marks", *names]
    return _in_pieces([*header, "billed", "new_total", "causes"], rows)


def as_focus(
    query: UsageQuery, totals: Iterable[Total], calendar: BillingCalendar, types: ResourceTypes
) -> Iterator[str]:
    """The same in FOCUS's columns, from totals by project, resource and some period."""
    tagged = [
        label for label in query.labels if label not in ("project_id", "resource_id", "meter")
    ]

    @lru_cache(maxsize=16)
    def month_of(begin: str) -> list[str]:
        return list(map(format_time, calendar.around(Period.MONTH, parse_time(begin))))

    def row(total: Total) -> list[object]:
        month, adjusts, name = month_of(total["begin"]), total["adjusts"], total["calculation"]
        charged = month_of(format_time(calendar.parse_month(adjusts))) if adjusts else None
        resource_type = types.of_meter(total["meter"])[0]
        tags = {key.removeprefix(METADATA): total[key] for key in tagged if total[key]}
        texts = (
            total["unit"],
            f"{total['meter']}, {name}",
            *(total[key] for key in ("resource_id", "resource_name")),
            resource_type.name if resource_type.service else "",
            resource_type.category,
            resource_type.service or "OpenStack",
            *(total[key] for key in ("meter", "project_id", "project_name")),
            json.dumps(tags, ensure_ascii=False) if tags else "",
            name,
        )
        return [
            *month,
            *(charged or (total["begin"], total["end"])),
            # FOCUS allows a quantity only for usage, which a credit here takes back.
            "Usage",
            "Correction" if charged and charged != month else "",
            "Usage-Based",
            total["exact"],
            *map(spreadsheet_text, texts),
            adjusts,
            " ".join(total["marks"]),
        ]

    return _in_pieces(_FOCUS, (row(total) for total in totals if total["exact"] is not None))


def _in_pieces(header: Sequence[str], rows: Iterator[Sequence[object]]) -> Iterator[str]:
    some = [header, *islice(rows, _ROWS_AT_ONCE)]
    while some:
        piece = io.StringIO()
        csv.writer(piece).writerows(some)
        yield piece.getvalue()
        some = list(islice(rows, _ROWS_AT_ONCE))
