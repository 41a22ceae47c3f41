"""Usage by project and period, for billing teams and for a project's readers."""

from datetime import date, datetime, timedelta

from flask import Blueprint, request
from werkzeug import Response

from analytics.api import visible_project
from analytics.service import Json, Page, Paging
from analytics.usage import Period, UsageQuery
from analytics.web import _endpoints as endpoints
from analytics.web._errors import problem_of
from analytics.web._request import ROWS, asked_for, console_request, paging, render
from analytics.web._usage_charts import chart_by_period, chart_by_project, name_of_period
from ceilometer_tiered.core import TieredError

pages = Blueprint("usage", __name__)

_EVERY = Paging(100_000)
_MONTHS_AT_FIRST = 6
_LONGEST = {Period.HOUR: 31, Period.DAY: 400, Period.MONTH: 7400}


class _Choice:
    """What the form asks for. Its last day is included, as people expect of a date."""

    def __init__(self) -> None:
        self._console = console = console_request()
        self._usage = console.check(endpoints.list_usage).service.usage
        self.own_project = visible_project(console.identify())
        self.calendar = self._usage.ledger.calendar
        today = datetime.fromtimestamp(console.now, self.calendar.zone).date()
        year, month = divmod(today.year * 12 + today.month - _MONTHS_AT_FIRST, 12)
        month_end = (today.replace(day=1) + timedelta(31)).replace(day=1) - timedelta(1)
        usual = {"from": str(date(year, month + 1, 1)), "to": str(month_end), "by": "month"}
        given = asked_for("from", "to", "by", "project")
        self.typed = {name: text.strip() or usual.get(name, "") for name, text in given.items()}

    @property
    def period(self) -> Period:
        if self.typed["by"] not in list(Period):
            raise TieredError("that is not a period", "Choose month, day or hour")
        return Period(self.typed["by"])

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
        return {
            "begin": str(begin),
            "end": str(end),
            "groupby": groupby,
            "filters": [f"{name}:{value}" for name, value in filters.items() if value],
        }

    def question(self, *groupby: str, **filters: str) -> UsageQuery:
        asked = self._asked(*groupby, **filters)
        given = self._console.check(endpoints.list_usage, **asked).given
        valid = {name: given[name] for name in asked if name in given}
        return self._usage.query(project=self.own_project, **valid)

    def totals(self, *groupby: str, part: Paging = _EVERY, **filters: str) -> Page:
        return self._usage.page(self.question(*groupby, **filters), part)

    def csv(self) -> Response:
        asked = self._asked("project_id", self.period)
        response: Response = self._console.ask(endpoints.list_usage, format="csv", **asked)
        first, end = self.days()
        name = f"usage-{first}-to-{end - timedelta(1)}.csv"
        response.headers.set("Content-Disposition", "attachment", filename=name)
        return response


@pages.get("/usage")
def show() -> Response:
    choice = _Choice()
    try:
        return render("usage", choice=choice, problem=None, **_find(choice))
    except TieredError as error:
        if (problem := problem_of(error)).status != 400:
            raise
        return render("usage", 400, choice=choice, problem=problem)


@pages.get("/usage.csv")
def download() -> Response:
    return _Choice().csv()


def _find(choice: _Choice) -> Json:
    """Quantities in different units cannot share a chart, so one measure is shown at a time."""
    period, (first, end) = choice.period, choice.days()
    if (end - first).days > _LONGEST[period]:
        raise TieredError(
            f"this page shows at most {_LONGEST[period]:,} days by the {period}",
            "Choose fewer days, or a longer period",
        )
    measures = choice.totals().items
    if not measures:
        return {"measures": []}
    wanted = [each for each in measures if _is_asked_for(each)]
    chosen = (wanted or measures)[0]
    same = {name: chosen[name] for name in ("meter", "calculation")}

    def measured(group: str) -> list[Json]:
        totals = choice.totals(group, **same).items
        return [each for each in totals if each["unit"] == chosen["unit"] and not each["adjusts"]]

    offset = console_request().check(endpoints.list_usage, **paging()).given["offset"]
    has_projects = not (choice.own_project or choice.typed["project"])
    return {
        "measures": [each for each in measures if not each["adjusts"]],
        "chosen": chosen,
        "by_period": chart_by_period(measured(period), choice.question(period), choice.calendar),
        "by_project": has_projects and chart_by_project(measured("project_id")),
        "page": choice.totals("project_id", period, part=Paging(ROWS, offset), **same),
        "name_of": lambda total: name_of_period(total["begin"], period, choice.calendar),
    }


def _is_asked_for(measure: Json) -> bool:
    return all(
        request.args.get(name, "") == measure[name] for name in ("meter", "calculation", "unit")
    )
