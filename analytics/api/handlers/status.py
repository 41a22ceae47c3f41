"""The service as a whole, and its audit trail."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.audit import AuditAction
from analytics.service.overview import checklist, status
from analytics.service.results import Page

_FILTERS = {"action": schemas.one_of(AuditAction)}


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


@endpoint(
    "GET",
    "/v1/audit",
    Permission.READ_AUDIT,
    _FILTERS | schemas.PAGING,
)
def list_audit(call: ApiRequest) -> Page[replies.AuditEntry]:
    """List who changed what agents do, when and why, newest first."""
    return call.service.audit.page(call.paging, **call.filters(*_FILTERS))
