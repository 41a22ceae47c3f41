"""The audit trail."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import AuditAction, Page, replies

_FILTERS = {"action": schemas.one_of(AuditAction)}


@endpoint(
    "GET",
    "/v1/audit",
    Permission.READ_AUDIT,
    _FILTERS | schemas.PAGING,
)
def list_audit(call: ApiRequest) -> Page[replies.AuditEntry]:
    """List who changed what agents do, when and why, newest first."""
    return call.service.audit.page(call.paging, **call.filters(*_FILTERS))
