"""One module for each resource."""

from analytics.api.handlers import (
    agents,
    audit,
    jobs,
    metrics,
    overrides,
    plans,
    profiles,
    series,
    status,
    usage,
)
from analytics.api.handlers.agents import forget_agent
from analytics.api.handlers.audit import list_audit
from analytics.api.handlers.jobs import cancel_job, list_jobs, reclassify, show_job
from analytics.api.handlers.plans import apply_plan, list_plans, resume, show_plan, suspend
from analytics.api.handlers.series import explain_series, list_series, resolve_names
from analytics.api.handlers.status import show_checklist, show_status
from analytics.api.handlers.usage import (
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
from analytics.api.openapi import openapi_document
from analytics.api.routes import ApiRequest, Endpoint, endpoint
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


@endpoint("GET", "/v1/openapi.json", None)
def describe_api(call: ApiRequest) -> Json:
    """Describe this API."""
    return openapi_document(ENDPOINTS)


ENDPOINTS: list[Endpoint] = [describe_api] + [
    value
    for module in (
        status,
        metrics,
        series,
        profiles,
        plans,
        overrides,
        jobs,
        agents,
        audit,
        usage,
    )
    for value in vars(module).values()
    if isinstance(value, Endpoint)
]
