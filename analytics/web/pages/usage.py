"""Usage by project, resource and period, for billing teams and for a project's readers."""

from datetime import date, datetime, timedelta

from flask import Blueprint, request
from werkzeug import Response

from analytics.api.handlers import usage
from analytics.api.handlers.usage import (
    list_marks,
    list_set_aside,
    list_usage,
    show_usage_status,
)
from analytics.api.permissions import visible_project
from analytics.service.results import Json, Page, Paging
from analytics.usage.calendar import Period
from analytics.usage.query import UsageQuery
from analytics.web.charts import chart_by_period, chart_by_project
from analytics.web.errors import problem_of
from analytics.web.formats import PeriodNames
from analytics.web.request import ROWS, asked_for, console_request, paging, render
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import parse_time

pages = Blueprint("usage", __name__)

_EVERY = Paging(100_000)
_MONTHS_AT_FIRST = 6
_MONTHS_LINKED = 12
_LONGEST = {Period.HOUR: 31, Period.DAY: 400, Period.MONTH: 7400}
_BY_RESOURCE = ("project_id", "resource_id")
_LEVELS = {"project": ("project_id",), "resource": _BY_RESOURCE, "marked": _BY_RESOURCE}
_MEASURE = ("meter", "calculation", "unit")


class _Choice:
    """What the form asks for. Its last day is included, as people expect of a date."""

    def __init__(self) -> None:
        self._console = console = console_request()
        self._usage = console.check(list_usage).service.usage
        self.own_project = visible_project(console.identify())
        self.calendar = self._usage.ledger.calendar
        today = datetime.fromtimestamp(console.now, self.calendar.zone).date()
        year, month = divmod(today.year * 12 + today.month - _MONTHS_AT_FIRST, 12)
        month_end = (today.replace(day=1) + timedelta(31)).replace(day=1) - timedelta(1)
        usual = {"from": str(date(year, month + 1, 1)), "to": str(month_end), "by": "month"}
        given = asked_for("from", "to", "by", "rows", "project")
        self.typed = {name: text.strip() or usual.get(name, "") for name, text in given.items()}

    @property
    def period(self) -> Period:
        if self.typed["by"] not in list(Period):
            raise TieredError("that is not a period", "Choose month, day or hour")
        return Period(self.typed["by"])

    @property
    def labels(self) -> tuple[str, ...]:
        if (labels := _LEVELS.get(self.typed["rows"] or "project")) is None:
            raise TieredError("there are no such rows", "Choose project, resource or marked")
        return labels

    def months(self) -> list[str]:
        begin, end = (self.calendar.parse(str(day)) for day in self.days())
        return list(
            map(self.calendar.name_of_month, self.calendar.starts(Period.MONTH, begin, end))
        )

    def days(self) -> tuple[date, date]:
        """The first, and the one after the last."""
        try:
            first, last = (date.fromisoformat(self.typed[name]) for name in ("from", "to"))
            end = last + timedelta(1)
        except (ValueError, OverflowError):
            raise TieredError("a date is not valid", "Write it like 2024-01-31") from None
        if last < first:
            raise TieredError("the last day is before the first", "Change one of the two")
        return first, end

    def _asked(self, *groupby: str, **filters: str) -> Json:
        begin, end = self.days()
        filters["project_id"] = self.typed["project"]
        filters["marks"] = "any" * (self.typed["rows"] == "marked")
        return {
            "begin": str(begin),
            "end": str(end),
            "groupby": groupby,
            "filters": [f"{name}:{value}" for name, value in filters.items() if value],
        }

    def _question(self, asked: Json) -> UsageQuery:
        given = self._console.check(list_usage, **asked).given
        valid = {name: given[name] for name in asked if name in given}
        return self._usage.query(project=self.own_project, **valid)

    def question(self, *groupby: str, **filters: str) -> UsageQuery:
        return self._question(self._asked(*groupby, **filters))

    def totals(self, *groupby: str, part: Paging = _EVERY, **filters: str) -> Page[Json]:
        return self._usage.page(self.question(*groupby, **filters), part)

    def to_adjust(self, months: list[str], *groupby: str) -> Json:
        """What to ask for the adjustments to these months, whenever they were booked."""
        project = [f"project_id:{self.typed['project']}"] * bool(self.typed["project"])
        return {"groupby": groupby, "filters": [",".join(f"adjusts:{m}" for m in months), *project]}

    def adjustments(self, months: list[str], *groupby: str, part: Paging = _EVERY) -> Page[Json]:
        return self._usage.page(self._question(self.to_adjust(months, *groupby)), part)

    def require_project(self) -> None:
        if self.typed["project"] and not self.own_project:
            self._usage.project_id(self.typed["project"])

    def csv(self) -> Response:
        (first, end), is_focus = self.days(), request.args.get("format") == "focus"
        asked = self._asked(*self.labels, self.period) | ({"format": "focus"} if is_focus else {})
        return _csv(
            asked, f"{'focus' if is_focus else 'usage'}-{first}-to-{end - timedelta(1)}.csv"
        )


def _csv(asked: Json, name: str) -> Response:
    response: Response = console_request().ask(list_usage, **{"format": "csv"} | asked)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def _page_asked_for() -> Paging:
    return Paging(ROWS, console_request().check(list_usage, **paging()).given["offset"])


@pages.get("/usage")
def show() -> Response:
    choice = _Choice()
    try:
        names = PeriodNames(choice.calendar)
        return render("usage", choice=choice, problem=None, names=names, **_find(choice))
    except TieredError as error:
        if (problem := problem_of(error)).status != 400:
            raise
        return render("usage", 400, choice=choice, problem=problem)


@pages.get("/usage.csv")
def download() -> Response:
    return _Choice().csv()


@pages.get("/usage/months/<month>")
def show_month(month: str) -> Response:
    """A closed month's adjustments, or what stands in the way of closing an open one."""
    choice = _Choice()
    begin, end = choice.calendar.around(Period.MONTH, choice.calendar.parse_month(month))
    first, last = (datetime.fromtimestamp(t, choice.calendar.zone).date() for t in (begin, end - 1))
    console, part = console_request(), _page_asked_for()
    standing, open_month = console.ask_if_allowed(usage.show_month, month=month), {}
    if standing and not standing["closed"]:
        project = choice.typed["project"]
        open_month = {
            "marks": console.ask(list_marks, month=month, project=project, **paging()),
            "set_aside": console.ask(list_set_aside, month=month, **paging()),
            "unmatched": console.ask(show_usage_status)["unmatched_charges"],
        }
    return render(
        "usage_month",
        choice=choice,
        names=PeriodNames(choice.calendar),
        month=month,
        days={"from": str(first), "to": str(last)},
        standing=standing,
        **open_month,
        page=choice.adjustments([month], *_BY_RESOURCE, Period.MONTH, part=part),
    )


@pages.get("/usage/months/<month>/adjustments.csv")
def download_adjustments(month: str) -> Response:
    choice = _Choice()
    choice.calendar.parse_month(month)
    asked = choice.to_adjust([month], *_BY_RESOURCE, Period.MONTH)
    return _csv(asked, f"adjustments-to-{month}.csv")


def _find(choice: _Choice) -> Json:
    """Quantities in different units cannot share a chart, so one measure is shown at a time."""
    period, (first, end) = choice.period, choice.days()
    if (end - first).days > _LONGEST[period]:
        raise TieredError(
            f"this page shows at most {_LONGEST[period]:,} days by the {period}",
            "Choose fewer days, or a longer period",
        )
    labels, totals = choice.labels, choice.totals().items
    if not totals:
        choice.require_project()
    months = choice.months()
    late = choice.adjustments(months).items
    found: Json = {"months": _months(months, late, choice), "measures": _measures(totals)}
    if not totals:
        return found
    asked = {name: request.args.get(name, "") for name in _MEASURE}
    usual = next((m for m in found["measures"] if m["usage"]), found["measures"][0])
    chosen = next((m for m in found["measures"] if asked.items() <= m.items()), usual)
    same = {name: chosen[name] for name in _MEASURE}

    def measured(group: str) -> list[Json]:
        return [each for each in choice.totals(group, **same).items if not each["adjusts"]]

    def place(total: Json, month: str) -> tuple[str, ...]:
        return month, *(total[name] for name in (*labels, "meter"))

    adjusted = (
        {place(t, t["adjusts"]) for t in choice.adjustments(months, *labels).items}
        if late
        else set()
    )

    def adjusted_month(total: Json) -> str | None:
        """An adjustment is to a month as a whole, and says nothing of any one day."""
        begin, end = parse_time(total["begin"]), parse_time(total["end"])
        if total["adjusts"] or (begin, end) != choice.calendar.around(Period.MONTH, begin):
            return None
        month = choice.calendar.name_of_month(begin)
        return month if place(total, month) in adjusted else None

    has_projects = not (choice.own_project or choice.typed["project"])
    return found | {
        "chosen": chosen,
        "by_period": chart_by_period(measured(period), choice.question(period), choice.calendar),
        "by_project": has_projects and chart_by_project(measured("project_id")),
        "page": choice.totals(*labels, period, part=_page_asked_for(), **same),
        "adjusted_month": adjusted_month,
    }


def _measures(totals: list[Json]) -> list[Json]:
    """Each with its usage, if it has any, and its adjustments to earlier months."""
    found: dict[tuple[str, ...], Json] = {}
    for total in totals:
        key = {name: total[name] for name in _MEASURE}
        measure = found.setdefault(tuple(key.values()), key | {"usage": None, "adjustments": []})
        if total["adjusts"]:
            measure["adjustments"].append(total)
        else:
            measure["usage"] = total
    return list(found.values())


def _months(months: list[str], late: list[Json], choice: _Choice) -> Json:
    """Those with adjustments, and those that have ended and can be looked at for closing."""
    now = choice.calendar.name_of_month(console_request().now)
    may_look = console_request().may(usage.show_month)
    return {
        "adjusted": sorted({total["adjusts"] for total in late}),
        "ended": [month for month in months if month < now][-_MONTHS_LINKED:] * may_look,
    }
