"""The service as a whole."""

import logging

from analytics.api import _replies as replies
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._openapi import openapi_document
from analytics.api._policies import Rule
from analytics.service import Json, checklist, status
from analytics.store import Unavailable

LOG = logging.getLogger(__name__)


@endpoint("GET", "/healthcheck", None, reply=replies.HEALTH)
def check_health(call: ApiRequest) -> Json:
    """Check that the database is reachable and up to date."""
    try:
        call.service.context.database.require_current()
    except Unavailable as error:
        # Anyone may ask, and a driver's message names hosts and users.
        LOG.warning("Unhealthy: %s", error)
        raise Unavailable("the database is unreachable or not up to date", error.remedy) from None
    return {"healthy": True}


@endpoint("GET", "/v1/openapi.json", None, reply=replies.OPENAPI)
def describe_api(call: ApiRequest) -> Json:
    """Describe this API."""
    # That package imports this module.
    from analytics.api.handlers import ENDPOINTS

    return openapi_document(ENDPOINTS)


@endpoint("GET", "/v1/status", Rule.READ_STATUS, reply=replies.STATUS)
def show_status(call: ApiRequest) -> Json:
    """Show the active plan, the service's key, savings, sources and warnings."""
    return status(call.service)


@endpoint("GET", "/v1/checklist", Rule.READ_STATUS, reply=replies.CHECKLIST)
def show_checklist(call: ApiRequest) -> Json:
    """List all that a first plan needs, and what is still missing."""
    return {"checks": checklist(call.service)}
