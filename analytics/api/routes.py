"""An endpoint is declared once. Its route, checks, policy and OpenAPI entry follow from that."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_type_hints
from urllib.parse import parse_qs

from flask import Request
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from werkzeug.exceptions import UnsupportedMediaType

from analytics.api.permissions import Caller, Permission
from analytics.api.schemas import NOTHING, only
from analytics.service.results import Json, Paging
from analytics.service.service import Service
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


@dataclass(frozen=True)
class ApiRequest:
    """A request that is authorised and valid. `given` has the path's and the query's values."""

    service: Service
    caller: Caller
    given: Json
    body: Json

    @property
    def paging(self) -> Paging:
        return Paging(self.given["limit"], self.given["offset"])

    @property
    def plan(self) -> int | None:
        """The id of the plan asked for, or None for the active one."""
        plan = self.given.get("plan")
        return plan if isinstance(plan, int) else None

    @property
    def reason(self) -> str:
        """Why the caller makes this change, for the audit trail."""
        return str((self.given | self.body).get("reason", ""))

    def filters(self, *names: str) -> dict[str, Any]:
        return {name: self.given.get(name) for name in names}


Handler = Callable[[ApiRequest], object]


@dataclass(frozen=True)
class Endpoint:
    """A route with its policy rule and schemas.

    With no rule it is open to all. `secret` names an [api] option that stands in for a token.
    """

    method: str
    path: str
    rule: Permission | None
    handler: Handler
    parameters: Json = field(default_factory=dict)
    required: tuple[str, ...] = ()
    body: Json = field(default_factory=lambda: NOTHING)
    # Only where the handler's return type does not say it.
    declared_reply: Any = None
    status: int = 200
    secret: str | None = None
    media_type: str = "application/json"

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def reply(self) -> Any:
        """Its type, which is NoneType for a reply that has no content."""
        return self.declared_reply or get_type_hints(self.handler)["return"]

    @property
    def summary(self) -> str:
        return self.handler.__doc__ or self.name

    def is_in_path(self, parameter: str) -> bool:
        return f"{{{parameter}}}" in self.path


def endpoint(
    method: str,
    path: str,
    rule: Permission | None,
    parameters: Json | None = None,
    reply: Any = None,
    **more: Any,
) -> Callable[[Handler], Endpoint]:
    return lambda handler: Endpoint(
        method, path, rule, handler, parameters or {}, declared_reply=reply, **more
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
