"""Jobs, and reclassification among them."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.learning.revisions import Selection
from analytics.service import replies
from analytics.service.jobs.queue import JobState
from analytics.service.results import Page

_FILTERS = {"state": schemas.one_of(JobState), "kind": schemas.TEXT}
_SELECTORS = dict.fromkeys(("meter", "resource", "project", "tier"), schemas.TEXTS)
_MODES = dict.fromkeys(("dry_run", "apply", "fresh"), schemas.FLAG)
_RECLASSIFY = schemas.only(_SELECTORS | _MODES)


@endpoint(
    "GET",
    "/v1/jobs",
    Permission.READ_JOBS,
    _FILTERS | schemas.PAGING,
)
def list_jobs(call: ApiRequest) -> Page[replies.ListedJob]:
    """List jobs, newest first."""
    return call.service.jobs.page(call.paging, **call.filters(*_FILTERS))


@endpoint("GET", "/v1/jobs/{id}", Permission.READ_JOBS, {"id": schemas.ID})
def show_job(call: ApiRequest) -> replies.ShownJob:
    """Show a job, with its result."""
    return call.service.jobs.show(call.given["id"])


@endpoint("POST", "/v1/jobs/reclassify", Permission.RECLASSIFY, body=_RECLASSIFY, status=202)
def reclassify(call: ApiRequest) -> replies.ShownJob:
    """Queue a job that learns some series again, or all, and makes a plan."""
    selection = Selection(*(tuple(call.body.get(part, ())) for part in _SELECTORS))
    modes = {name: call.body.get(name, False) for name in _MODES}
    return call.service.request_reclassify(call.caller.name, selection, **modes)


@endpoint(
    "POST",
    "/v1/jobs/{id}/cancel",
    Permission.CANCEL_JOB,
    {"id": schemas.ID},
    body=schemas.only(schemas.WHY),
)
def cancel_job(call: ApiRequest) -> replies.ShownJob:
    """Cancel a job that is queued or running, so that it saves and applies no plan."""
    return call.service.jobs.cancel(call.given["id"], call.caller.name, call.reason)
