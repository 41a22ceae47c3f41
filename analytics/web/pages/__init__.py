"""One module for each section. A view asks endpoints, and hands their answers to a template."""

from analytics.web.pages import (
    agents,
    corrections,
    jobs,
    overview,
    plans,
    series,
    session,
    tiers,
    usage,
)

BLUEPRINTS = [
    each.pages
    for each in (overview, agents, tiers, series, plans, jobs, usage, corrections, session)
]
