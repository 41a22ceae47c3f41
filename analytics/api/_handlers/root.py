"""The service as a whole."""

import logging

from analytics.api._endpoint import Call, endpoint
from analytics.api._openapi import openapi_document
from analytics.api._policies import Rule
from analytics.service._results import Json
from analytics.service._status import status
from analytics.store._database import Unavailable

LOG = logging.getLogger(__name__)


@endpoint("GET", "/healthcheck", None)
def check_health(call: Call) -> Json:
    """Check that the database is reachable and up to date."""
    try:
        call.service.context.database.require_current()
    except Unavailable as error:
        # Anyone may ask, and a driver's message names hosts and users.
        LOG.warning("Unhealthy: %s", error)
        raise Unavailable("the database is unreachable or not up to date", error.remedy) from None
    return {"healthy": True}


@endpoint("GET", "/v1/openapi.json", None)
def describe_api(call: Call) -> Json:
    """Describe this API."""
    # That package imports this module.
    from analytics.api._handlers import ENDPOINTS

    return openapi_document(ENDPOINTS)


@endpoint("GET", "/v1/status", Rule.READ_STATUS)
def show_status(call: Call) -> Json:
    """Show the active plan, the service's key, savings, sources and warnings."""
    return status(call.service)
