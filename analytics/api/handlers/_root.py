"""The service as a whole."""

from analytics.api import _replies as replies
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json, checklist, status


@endpoint("GET", "/healthcheck", None, reply=replies.HEALTH)
def check_health(call: ApiRequest) -> Json:
    """Check that the database is reachable and up to date."""
    call.service.context.database.require_current()
    return {"healthy": True}


@endpoint("GET", "/v1/status", Rule.READ_STATUS, reply=replies.STATUS)
def show_status(call: ApiRequest) -> Json:
    """Show the active plan, the service's key, what is saved, and every problem."""
    return status(call.service)


@endpoint("GET", "/v1/checklist", Rule.READ_STATUS, reply=replies.CHECKLIST)
def show_checklist(call: ApiRequest) -> Json:
    """List the steps of a rollout, and what is still to do."""
    return {"checks": checklist(call.service, status(call.service))}
