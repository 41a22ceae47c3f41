"""The OpenAPI document, made from the endpoints' declarations."""

from collections.abc import Sequence
from http import HTTPStatus
from types import NoneType
from typing import Any, get_args, get_origin

from msgspec.json import schema_components

from analytics.api.routes import Endpoint
from analytics.service import replies
from analytics.service.results import Json, Page


def openapi_document(endpoints: Sequence[Endpoint]) -> Json:
    kinds = [replies.Error, *(_as_sent(each.reply) for each in endpoints)]
    (error, *schemas), named = schema_components(kinds, ref_template="#/components/schemas/{name}")
    paths: dict[str, Json] = {}
    for endpoint, schema in zip(endpoints, schemas, strict=True):
        operation = _operation(endpoint, schema, error)
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "ceilometer-tiered", "version": "1"},
        "paths": paths,
        "components": {
            "schemas": named,
            "securitySchemes": {
                "keystone": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"},
                "secret": {"type": "http", "scheme": "basic"},
            },
        },
    }


def _as_sent(reply: Any) -> Any:
    listing: Any = replies.PagedReply
    return listing[get_args(reply)[0]] if get_origin(reply) is Page else reply


def _operation(endpoint: Endpoint, reply: Json, error: Json) -> Json:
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
            str(endpoint.status): _success(endpoint, reply),
            "default": {"description": "An error", **_content(error)},
        },
    }
    if endpoint.method == "POST":
        operation["requestBody"] = {"required": True, **_content(endpoint.body)}
    return operation


def _success(endpoint: Endpoint, reply: Json) -> Json:
    response = {"description": HTTPStatus(endpoint.status).phrase}
    if endpoint.reply is NoneType:
        return response
    content = _content(reply, endpoint.media_type)
    if "format" in endpoint.parameters:
        content["content"] |= _content({"type": "string"}, "text/csv")["content"]
    return response | content


def _content(schema: Json, media_type: str = "application/json") -> Json:
    return {"content": {media_type: {"schema": schema}}}
