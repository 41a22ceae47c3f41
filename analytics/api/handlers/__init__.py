"""One module for each resource."""

from analytics.api import _replies as replies
from analytics.api._endpoint import ApiRequest, Endpoint, endpoint
from analytics.api._openapi import openapi_document
from analytics.api.handlers import (
    _agents,
    _audit,
    _incidents,
    _jobs,
    _metrics,
    _overrides,
    _plans,
    _profiles,
    _rollout,
    _root,
    _series,
    _tiers,
    _usage,
)
from analytics.api.handlers._agents import forget_agent
from analytics.api.handlers._audit import list_audit
from analytics.api.handlers._jobs import cancel_job, list_jobs, reclassify, show_job
from analytics.api.handlers._plans import apply_plan, list_plans, resume, show_plan, suspend
from analytics.api.handlers._root import show_checklist, show_status
from analytics.api.handlers._series import explain_series, list_series, resolve_names
from analytics.api.handlers._usage import (
    accept_mark,
    close_month,
    dismiss_set_aside,
    end_resource,
    enter_credit,
    enter_debit,
    list_corrections,
    list_evidence,
    list_marks,
    list_set_aside,
    list_usage,
    retry_set_aside,
    rework_month,
    show_month,
    show_usage_status,
    undo_correction,
    void_sample,
)
from analytics.service import Json

__all__ = [
    "ENDPOINTS",
    "accept_mark",
    "apply_plan",
    "cancel_job",
    "close_month",
    "dismiss_set_aside",
    "end_resource",
    "enter_credit",
    "enter_debit",
    "explain_series",
    "forget_agent",
    "list_audit",
    "list_corrections",
    "list_evidence",
    "list_jobs",
    "list_marks",
    "list_plans",
    "list_series",
    "list_set_aside",
    "list_usage",
    "reclassify",
    "resolve_names",
    "resume",
    "retry_set_aside",
    "rework_month",
    "show_checklist",
    "show_job",
    "show_month",
    "show_plan",
    "show_status",
    "show_usage_status",
    "suspend",
    "undo_correction",
    "void_sample",
]


@endpoint("GET", "/v1/openapi.json", None, reply=replies.OPENAPI)
def describe_api(call: ApiRequest) -> Json:
    """Describe this API."""
    return openapi_document(ENDPOINTS)


ENDPOINTS: list[Endpoint] = [describe_api] + [
    value
    for module in (
        _root,
        _metrics,
        _series,
        _profiles,
        _tiers,
        _plans,
        _overrides,
        _incidents,
        _jobs,
        _agents,
        _rollout,
        _audit,
        _usage,
    )
    for value in vars(module).values()
    if isinstance(value, Endpoint)
]
