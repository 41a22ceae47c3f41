"""The OpenAPI document, made from the endpoints' declarations."""

from collections.abc import Iterable
from http import HTTPStatus

from analytics.api._endpoint import Endpoint
from analytics.api._replies import ERROR, TEXT, page
from analytics.service import Json


def openapi_document(endpoints: Iterable[Endpoint]) -> Json:
    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint)
    return {
        "openapi": "3.1.0",
        "info": {"title": "ceilometer-tiered", "version": "1"},
        "paths": paths,
        "components": {
            "schemas": {"Error": ERROR, "Page": page({"type": "object"})},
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
    if endpoint.reply is None:
        return response
    content = _content(endpoint.reply, endpoint.media_type)
    if "format" in endpoint.parameters:
        content["content"] |= _content(TEXT, "text/csv")["content"]
    return response | content


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json, media_type: str = "application/json") -> Json:
    return {"content": {media_type: {"schema": schema}}}
