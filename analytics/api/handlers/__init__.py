"""One module for each resource."""

from analytics.api.handlers import (
    agents,
    jobs,
    metrics,
    overrides,
    plans,
    profiles,
    series,
    status,
    usage,
)
from analytics.api.openapi import openapi_document
from analytics.api.routes import ApiRequest, Endpoint, endpoint
from analytics.service.results import Json


@endpoint("GET", "/v1/openapi.json", None)
def describe_api(call: ApiRequest) -> Json:
    """Describe this API."""
    return openapi_document(ENDPOINTS)


ENDPOINTS: list[Endpoint] = [describe_api] + [
    value
    for module in (status, metrics, series, profiles, plans, overrides, jobs, agents, usage)
    for value in vars(module).values()
    if isinstance(value, Endpoint)
]
