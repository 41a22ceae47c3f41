"""The service as a whole."""

from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import checklist, replies, status


@endpoint("GET", "/healthcheck", None)
def check_health(call: ApiRequest) -> replies.Health:
    """Check that the database is reachable and up to date."""
    call.service.context.database.require_current()
    return {"healthy": True}


@endpoint("GET", "/v1/status", Permission.READ_STATUS)
def show_status(call: ApiRequest) -> replies.ServiceStatus:
    """Show the active plan, the service's key, what is saved, and every problem."""
    return status(call.service)


@endpoint("GET", "/v1/checklist", Permission.READ_STATUS)
def show_checklist(call: ApiRequest) -> replies.Checklist:
    """List the steps of a rollout, and what is still to do."""
    return {"checks": checklist(call.service, status(call.service))}
