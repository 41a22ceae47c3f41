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
    )
    for value in vars(module).values()
    if isinstance(value, Endpoint)
]
