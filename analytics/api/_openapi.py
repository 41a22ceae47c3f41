"""The OpenAPI document, made from the endpoints' declarations."""

from collections.abc import Iterable
from http import HTTPStatus

from analytics.api._endpoint import Endpoint
from analytics.api._schemas import PAGING, integer, only
from analytics.service._results import Json

_STRING = {"type": "string"}
_ERROR = {"status": integer(400, 599), "cause": _STRING, "remedy": _STRING}
_PAGE = {"items": {"type": "array", "items": {"type": "object"}}, "total": integer(0), **PAGING}


def openapi_document(endpoints: Iterable[Endpoint]) -> Json:
    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint)
    return {
        "openapi": "3.1.0",
        "info": {"title": "ceilometer-tiered", "version": "1"},
        "paths": paths,
        "components": {
            "schemas": {
                "Error": only({"error": only(_ERROR, *_ERROR)}, "error"),
                "Page": only(_PAGE, *_PAGE),
            },
            "securitySchemes": {
                "keystone": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"},
                "secret": {"type": "http", "scheme": "basic"},
            },
        },
    }


def _operation(endpoint: Endpoint) -> Json:
    schemes = (("keystone", endpoint.rule), ("secret", endpoint.secret))
    operation: Json = {
        "operationId": endpoint.name,
        "summary": endpoint.summary,
        "security": [{name: []} for name, applies in schemes if applies],
        "parameters": [
            {
                "name": name,
                "in": "path" if endpoint.is_in_path(name) else "query",
                "required": endpoint.is_in_path(name) or name in endpoint.required,
                "schema": schema,
            }
            for name, schema in endpoint.parameters.items()
        ],
        "responses": {
            str(endpoint.status): _success(endpoint),
            "default": {"description": "An error", **_content(_named("Error"))},
        },
    }
    if endpoint.method == "POST":
        operation["requestBody"] = {"required": True, **_content(endpoint.body)}
    return operation


def _success(endpoint: Endpoint) -> Json:
    response = {"description": HTTPStatus(endpoint.status).phrase}
    if endpoint.status == HTTPStatus.NO_CONTENT:
        return response
    if endpoint.media_type != "application/json":
        return response | _content(_STRING, endpoint.media_type)
    is_paged = "limit" in endpoint.parameters
    content = _content(_named("Page") if is_paged else {"type": "object"})
    if "format" in endpoint.parameters:
        content["content"] |= _content(_STRING, "text/csv")["content"]
    return response | content


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json, media_type: str = "application/json") -> Json:
    return {"content": {media_type: {"schema": schema}}}
