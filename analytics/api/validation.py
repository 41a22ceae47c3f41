"""A request's parameters and body, checked against its endpoint's schemas."""

import json
import re
from urllib.parse import parse_qs

from flask import Request
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from werkzeug.exceptions import UnsupportedMediaType

from analytics.api.routes import Endpoint
from analytics.api.schemas import only
from analytics.service import Json
from ceilometer_tiered.core import TieredError, suggest

_INTEGER = re.compile(r"-?[0-9]{1,20}")
# PostgreSQL stores neither.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_LONGEST_CAUSE = 200
_SEE = "See /v1/openapi.json"

# JSON Schema takes 1.0 for an integer, and databases do not.
_Validator = validators.extend(
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    ),
)


def read_parameters(endpoint: Endpoint, request: Request) -> Json:
    try:
        query = parse_qs(request.query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise TieredError("the query is not UTF-8", "Percent-encode it from UTF-8") from None
    for name, text in (request.view_args or {}).items():
        query.setdefault(name, []).append(text)
    schemas = endpoint.parameters
    given = {name: each["default"] for name, each in schemas.items() if "default" in each}
    given |= {name: _typed(name, texts, schemas.get(name, {})) for name, texts in query.items()}
    _validate(given, only(schemas, *endpoint.required), "the query")
    return given


def read_body(endpoint: Endpoint, request: Request) -> Json:
    if request.method != "POST":
        return {}
    # A web page cannot send this type to another origin without asking, and none is told yes.
    if request.mimetype != "application/json":
        raise UnsupportedMediaType
    try:
        body: Json = json.loads(request.get_data() or "{}")
        _validate(body, endpoint.body, "the body")
    except (ValueError, RecursionError):
        raise TieredError("the body is not valid JSON", "Send one JSON object, in UTF-8") from None
    return body


def _typed(name: str, texts: list[str], schema: Json) -> object:
    if schema.get("type") == "array":
        return texts
    if len(texts) > 1:
        raise TieredError(f"{name!r} is given more than once", "Give it once")
    is_number = schema.get("type") != "string" and _INTEGER.fullmatch(texts[0])
    return int(texts[0]) if is_number else texts[0]


def _validate(document: Json, schema: Json, whole: str) -> None:
    errors = list(_Validator(schema).iter_errors(document))
    if errors:
        error = best_match(errors)
        raise _explain(error.parent or error, whole)
    for name in document.keys() & schema["properties"].keys():
        values = document[name] if isinstance(document[name], list) else [document[name]]
        if any(isinstance(each, str) and _UNSTORABLE.search(each) for each in values):
            raise TieredError(f"{name!r} holds a NUL or a lone surrogate", "Send plain text")


def _explain(error: ValidationError, whole: str) -> TieredError:
    schema = error.schema if isinstance(error.schema, dict) else {}
    if error.validator == "additionalProperties" and isinstance(error.instance, dict):
        unknown = min(error.instance.keys() - schema["properties"].keys())[:_LONGEST_CAUSE]
        remedy = suggest(unknown, schema["properties"])
        return TieredError(f"{whole} has the unknown key {unknown!r}", remedy)
    place = repr(error.absolute_path[0]) if error.absolute_path else whole
    message = error.message
    if isinstance(error.instance, list) and error.validator in ("minItems", "maxItems"):
        message = f"it has {len(error.instance)} items"
    if len(message) > _LONGEST_CAUSE:
        message = f"{message[:40]}...{message[-60:]}"
    remedy = _SEE
    if "maximum" in schema:
        remedy = f"Give a whole number from {schema['minimum']} to {schema['maximum']}"
    elif "description" in schema:
        remedy = f"Give {schema['description']}"
    return TieredError(f"{place} is not valid: {message}", remedy)
