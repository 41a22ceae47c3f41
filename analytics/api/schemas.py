"""Pieces of JSON Schema, from which requests are validated and documented."""

from collections.abc import Iterable

from analytics.service.results import Json
from ceilometer_tiered.core.times import DAY

__all__ = ["FLAG", "ID", "NOTHING", "PAGING", "PLAN", "TEXT", "TEXTS", "WHY", "one_of", "only"]

# The largest INTEGER in PostgreSQL and MariaDB.
_LARGEST = 2**31 - 1


def integer(low: int, high: int = _LARGEST, **more: object) -> Json:
    return {"type": "integer", "minimum": low, "maximum": high, **more}


def one_of(choices: Iterable[str]) -> Json:
    return {"type": "string", "enum": [str(choice) for choice in choices]}


def only(properties: Json, *required: str) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


ID = integer(1)
PLAN = {"anyOf": [ID, {"const": "active"}], "description": "a plan's id, or 'active'"}
TEXT = {"type": "string", "minLength": 1, "maxLength": 1024}
TEXTS = {"type": "array", "items": TEXT, "maxItems": 1000}
SOME_TEXTS = TEXTS | {"minItems": 1}
REASON = TEXT | {"minLength": 0}
FLAG = {"type": "boolean"}
DURATION = integer(1, 3660 * DAY, description="seconds")
PAGING = {"limit": integer(1, 1000, default=100), "offset": integer(0, default=0)}
NOTHING = only({})
# For the audit trail.
WHY = {"reason": REASON}
FORCE = {"force": FLAG | {"description": "go on in spite of what the checks find"}}
