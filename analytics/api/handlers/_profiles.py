"""Profiles and their sources."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json, Page

_FILTERS = dict.fromkeys(("source", "flag"), schemas.TEXT)
_SYNC = schemas.only({"sources": schemas.TEXTS})


@endpoint(
    "GET",
    "/v1/profiles",
    Rule.READ_PROFILES,
    _FILTERS | schemas.PAGING,
    reply=replies.page(replies.PROFILE),
)
def list_profiles(call: ApiRequest) -> Page:
    """List profiles, each with its source."""
    return call.service.profiles.page(call.paging, **call.filters(*_FILTERS))


@endpoint(
    "GET", "/v1/sources", Rule.READ_PROFILES, schemas.PAGING, reply=replies.page(replies.SOURCE)
)
def list_sources(call: ApiRequest) -> Page:
    """List the sources of profiles, and when each last answered."""
    return call.paging.of(call.service.profiles.sources())


@endpoint("POST", "/v1/sources/sync", Rule.SYNC_PROFILES, body=_SYNC, status=202, reply=replies.JOB)
def sync_sources(call: ApiRequest) -> Json:
    """Queue a job that asks these sources again, or all of them."""
    return call.service.request_sync(call.caller.name, call.body.get("sources", ()))
