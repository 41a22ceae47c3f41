"""The audit trail."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import AuditAction, Page

_FILTERS = {"action": schemas.one_of(AuditAction)}


@endpoint(
    "GET",
    "/v1/audit",
    Rule.READ_AUDIT,
    _FILTERS | schemas.PAGING,
    reply=replies.page(replies.AUDIT),
)
def list_audit(call: ApiRequest) -> Page:
    """List who changed what agents do, when and why, newest first."""
    return call.service.audit.page(call.paging, **call.filters(*_FILTERS))
