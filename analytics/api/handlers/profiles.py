"""Profiles and their sources."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.results import Page

_FILTERS = dict.fromkeys(("source", "flag"), schemas.TEXT)
_SYNC = schemas.only({"sources": schemas.TEXTS})


@endpoint(
    "GET",
    "/v1/profiles",
    Permission.READ_PROFILES,
    _FILTERS | schemas.PAGING,
)
def list_profiles(call: ApiRequest) -> Page[replies.ListedProfile]:
    """List profiles, each with its source."""
    return call.service.profiles.page(call.paging, **call.filters(*_FILTERS))


@endpoint("GET", "/v1/sources", Permission.READ_PROFILES, schemas.PAGING)
def list_sources(call: ApiRequest) -> Page[replies.ProfileSource]:
    """List the sources of profiles, and when each last answered."""
    return call.paging.of(call.service.profiles.sources())


@endpoint("POST", "/v1/sources/sync", Permission.SYNC_PROFILES, body=_SYNC, status=202)
def sync_sources(call: ApiRequest) -> replies.ShownJob:
    """Queue a job that asks these sources again, or all of them."""
    return call.service.request_sync(call.caller.name, call.body.get("sources", ()))
