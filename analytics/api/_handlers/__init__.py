"""One module for each resource."""

from analytics.api._endpoint import Endpoint
from analytics.api._handlers import (
    agents,
    incidents,
    jobs,
    metrics,
    overrides,
    plans,
    profiles,
    root,
    series,
    tiers,
    usage,
)

ENDPOINTS = [
    value
    for module in (
        root,
        metrics,
        series,
        profiles,
        tiers,
        plans,
        overrides,
        incidents,
        jobs,
        agents,
        usage,
    )
    for value in vars(module).values()
    if isinstance(value, Endpoint)
]
