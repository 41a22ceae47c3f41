"""Reclassifying, and the jobs that make plans."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.api.errors import Forbidden, Unauthenticated
from analytics.api.handlers import jobs
from analytics.api.handlers.jobs import cancel_job, list_jobs, show_job
from analytics.service.results import Conflict, Json
from analytics.web import endpoints
from analytics.web.errors import Problem, problem_of
from analytics.web.request import console_request, render, see
from ceilometer_tiered.core import TieredError

pages = Blueprint("jobs", __name__)

_LISTED = ("meter", "resource", "project")
_OUTCOMES = {"candidate": {}, "dry_run": {"dry_run": True}, "apply": {"apply": True}}
_JOBS_SHOWN = 10


@pages.get("/reclassify")
def show_all() -> Response:
    return _form(None)


@pages.post("/reclassify")
def reclassify() -> Response:
    try:
        job = console_request().ask(jobs.reclassify, _read_form())
    except (Forbidden, Unauthenticated):
        raise
    except TieredError as error:
        return _form(problem_of(error))
    return see("jobs.show", job=job["id"])


@pages.get("/jobs/<int:job>")
def show(job: int) -> Response:
    console = console_request()
    shown = console.ask(show_job, id=job)
    return render("job", job=shown, again=_as_typed(shown["arguments"]))


@pages.post("/jobs/<int:job>/cancel")
def cancel(job: int) -> Response:
    try:
        console_request().ask(cancel_job, id=job)
    except Conflict:
        return see("jobs.show", job=job, done="too-late")
    return see("jobs.show", job=job, done="cancel")


def _as_typed(arguments: Json) -> Json:
    """What fills the form in for the same series."""
    selection = arguments.get("selection", {})
    lines = {name: "\n".join(selection.get(f"{name}s", ())) for name in _LISTED}
    return lines | {"tier": selection.get("tiers"), "fresh": arguments.get("fresh") or None}


def _read_form() -> Json:
    form = request.form
    outcome = form.get("outcome", "candidate")
    if outcome not in _OUTCOMES:
        raise TieredError("that is not one of the outcomes", "Choose one in the form")
    lines = {name: map(str.strip, form.get(name, "").splitlines()) for name in _LISTED}
    selectors = {name: [line for line in each if line] for name, each in lines.items()}
    return selectors | {
        "tier": form.getlist("tier"),
        "fresh": "fresh" in form,
        **_OUTCOMES[outcome],
    }


def _form(problem: Problem | None) -> Response:
    console = console_request()
    found = [
        job
        for kind in ("reclassify", "learn")
        for job in console.ask(list_jobs, kind=kind, limit=_JOBS_SHOWN).items
    ]
    summary = console.may(endpoints.summarise_tiers) and console.ask_of_plan(
        endpoints.summarise_tiers
    )
    return render(
        "reclassify",
        problem.status if problem else 200,
        problem=problem,
        typed=request.values,
        tiers=summary["tiers"] if summary else [],
        jobs=sorted(found, key=lambda job: -job["id"]),
    )
