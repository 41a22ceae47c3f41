"""The API as a Flask application."""

from functools import partial
from typing import Any

from flask import Flask, Response, jsonify, request

from analytics.api.auth import Authenticator
from analytics.api.errors import LARGEST_BODY, respond_to
from analytics.api.handlers import ENDPOINTS
from analytics.api.routes import ApiRequest, Endpoint, read_body, read_parameters
from analytics.service.results import Page
from analytics.service.service import Service


def create_api(service: Service, authenticator: Authenticator) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(lambda: authenticator.require_reachable(request))
    app.register_error_handler(Exception, respond_to)
    for endpoint in ENDPOINTS:
        app.add_url_rule(
            endpoint.path.replace("{", "<").replace("}", ">"),
            endpoint.name,
            partial(_answer, service, authenticator, endpoint),
            methods=[endpoint.method],
            provide_automatic_options=False,
        )
    return app


def _answer(
    service: Service, authenticator: Authenticator, endpoint: Endpoint, /, **_path: str
) -> Response:
    caller = authenticator.authorise(endpoint, request)
    call = ApiRequest(
        service, caller, read_parameters(endpoint, request), read_body(endpoint, request)
    )
    result: Any = endpoint.handler(call)
    if isinstance(result, Page):
        paging = call.paging
        result = vars(result) | {"limit": paging.limit, "offset": paging.offset}
    if isinstance(result, Response):
        return result
    response = Response() if result is None else jsonify(result)
    response.status_code = endpoint.status
    if result and endpoint.status == 202:
        response.location = f"{request.script_root}/v1/jobs/{result['id']}"
    return response
