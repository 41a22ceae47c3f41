"""The JSON Schemas of replies. They leave objects open, since a later release may add keys."""

from analytics.api.schemas import FLAG, ID, one_of
from analytics.service import AuditAction, JobState, Json, Link, Mode
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.plan import OverrideKind, StorageMode
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.schedule import DAY_NAMES


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def _mapping(values: Json) -> Json:
    return {"type": "object", "additionalProperties": values}


def _or_null(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def _each(schema: Json, *names: str) -> Json:
    return dict.fromkeys(names, schema)


def page(item: Json) -> Json:
    return _object({"items": _list(item)} | _each(_COUNT, "total", "limit", "offset"))


TEXT = {"type": "string"}
_TEXTS = _list(TEXT)
_TIME = TEXT | {"format": "date-time"}
_COUNT = {"type": "integer", "minimum": 0}
_SECONDS = _COUNT | {"description": "seconds"}
_NUMBER = {"type": "number"}
_KEY = _each(TEXT, "resource_id", "meter")
_WORK = ("polls", "calls", "messages", "stored_points", "stored_points_without_restoring")
_SAVINGS = _each(_or_null(_NUMBER), *_WORK)

ERROR = _object({"error": _object({"status": _COUNT} | _each(TEXT, "cause", "remedy"))})
HEALTH = _object({"healthy": FLAG})
OPENAPI = _object({"openapi": TEXT} | _each({"type": "object"}, "info", "paths", "components"))

# Profiles and overrides

_MATCH = _object({}, _each(_TEXTS, "meter", "resource", "project") | {"metadata": _mapping(_TEXTS)})
_PROFILE = {"name": TEXT, "source": TEXT, "flags": _mapping(FLAG)}
PROFILE = _object(_PROFILE | {"match": _MATCH})
SOURCE = _object(
    {
        "name": TEXT,
        "role": one_of(("alarms", "billing", "other")),
        "synced": _or_null(_TIME),
        "profiles": _COUNT,
        "error": _or_null(TEXT),
        "warnings": _TEXTS,
    }
)
OVERRIDE = _object(
    {
        "id": _or_null(ID),
        "ground": one_of(OverrideKind),
        "match": _MATCH,
        "reason": TEXT,
        "until": _or_null(_TIME),
        "tier": _or_null(TEXT),
        "interval": _or_null(_SECONDS),
        "created_by": _or_null(TEXT),
    }
)
ALARM_TAKEN = _object({"incident": _or_null(OVERRIDE)})

# What a plan holds

_WINDOW = _object(
    {"days": _list(one_of(DAY_NAMES)), "start": TEXT, "end": TEXT, "interval": _SECONDS}
)
_TIER = {"name": TEXT, "floor": _SECONDS, "windows": _list(_WINDOW)}
_IF_SET = {"keep_alive": _SECONDS}
_ASSIGNMENT = _KEY | {
    "type": one_of(Kind),
    "sampling": one_of(Sampling),
    "tier": _or_null(TEXT),
    "tolerance": _NUMBER,
    "storage": _object(
        {"rule": one_of(StorageMode)},
        {"keep_alive": _SECONDS, "leader": TEXT} | _each(_NUMBER, "deadband", "slope", "intercept"),
    ),
}
_UNLESS_EMPTY = (
    _each(_TEXTS, "flags", "profiles")
    | _each(TEXT, "reason", "habit", "rhythm")
    | {"own_tolerance": _NUMBER}
)
_POLICY = _object(
    {"when": _mapping(FLAG), "sampling": one_of(Sampling), "storage": one_of(Storage)}
)
_RULE_SET = {
    "mapping": _object({"flags": _TEXTS, "policies": _list(_POLICY)}),
    "profiles": _list(_object({"name": TEXT, "match": _MATCH}) | _mapping(FLAG)),
}
_TUNING = (
    _each(_SECONDS, "slot", "short_memory", "long_memory", "drift_memory")
    | _each(_NUMBER, "threshold", "allowance")
    | {"weights": _mapping(_NUMBER), "appetites": _list(_NUMBER)}
)
_LEARNED = _each(_TIME, "first", "last") | _each(TEXT, "method", "preset") | {"budget": _NUMBER}
_FLEET_TOLERANCE = _object({"meter": TEXT, "type": one_of(Kind), "tolerance": _NUMBER})
PLAN_DOCUMENT = _object(
    {
        "format": _COUNT,
        "learned": _or_null(_object(_LEARNED)),
        "expires": _or_null(_TIME),
        "time_zone": TEXT,
        "tick": _SECONDS,
        "tuning": _object(_TUNING),
        "rulebook": _or_null(_object(_RULE_SET)),
        "tiers": _list(_object(_TIER, _IF_SET)),
        "series": _list(_object(_ASSIGNMENT, _UNLESS_EMPTY)),
    },
    {"watch": _object({"keep_alive": _SECONDS, "meters": _list(_FLEET_TOLERANCE)})},
)
TIER = _object(_TIER | {"series": _COUNT, "polls": _NUMBER, "time_zone": TEXT}, _IF_SET)
SERIES = _object(_ASSIGNMENT | _each(_or_null(TEXT), "project_id", "name"), _UNLESS_EMPTY)
EXPLANATION = _object(
    _KEY
    | {
        "plan": ID,
        "suspended": FLAG,
        "assignment": _or_null(SERIES),
        "profiles": _list(_object(_PROFILE)),
        "overrides": _list(OVERRIDE),
        "next_poll": _TIME,
        "next_poll_cause": TEXT,
        "watch": _or_null(
            _object({"tolerance": _or_null(_NUMBER), "estimated": FLAG, "keep_alive": _SECONDS})
        ),
        "risk": _or_null(_NUMBER),
    }
)

# Stored plans

_MISSES = ("missed", "missed_of_anomalies", "missed_own", "missed_of_anomalies_own")
_WATCHING = _each(_or_null(_NUMBER), "sent", "wrong", "wrong_own", "unseen", "unseen_own")
_FIGURES = _SAVINGS | _each(_or_null(_NUMBER), *_MISSES)
_PREVIEW = _object(
    {"series": _COUNT, "days": _NUMBER} | _FIGURES,
    _WATCHING | {"of_thinned": _or_null(_object({}, _FIGURES | _WATCHING))},
)
PLAN = _object(
    {
        "id": ID,
        "status": one_of(("candidate", "active", "suspended", "retired")),
        "created": _TIME,
        "origin": TEXT,
        "based_on": _or_null(ID),
        "series": _COUNT,
        "tiers": _COUNT,
        "preview": _or_null(_PREVIEW),
        "applied": _or_null(_TIME),
        "applied_by": _or_null(TEXT),
        "replaced": _or_null(ID),
    }
)
APPLIED = _object(PLAN["properties"] | {"ended_suspension": FLAG})
_STATE = {"plan": _or_null(ID), "suspended": FLAG}
STATE = _object(_STATE)
_SIDE = _object(
    _each(_or_null(TEXT), "tier", "leader")
    | {"sampling": one_of(Sampling), "storage": one_of(StorageMode)}
)
_CHANGES = {
    "share_changed": _NUMBER,
    "series_changed": _COUNT,
    **_each(_TEXTS, "tiers_added", "tiers_removed", "tiers_rescheduled"),
    "series": _list(
        _object(
            _KEY | _each(_or_null(_SIDE), "old", "new"),
            _each(_or_null(TEXT), "name", "project_id", "reason"),
        )
    ),
}
DIFF = _object({"from": _or_null(ID), "to": ID} | _CHANGES)

# Jobs. Which arguments and which result one has depends on its kind.

_ARGUMENTS = {
    "sources": _TEXTS,
    "selection": _object(_each(_TEXTS, "meters", "resources", "projects", "tiers")),
    **_each(FLAG, "dry_run", "apply", "fresh"),
}
_JOB = {
    "id": ID,
    "kind": TEXT,
    "state": one_of(JobState),
    "arguments": _object({}, _ARGUMENTS),
    "created": _TIME,
    "created_by": TEXT,
    "finished": _or_null(_TIME),
    **_each(_or_null(TEXT), "worker", "error"),
}
_VERIFIED = {
    "add_on": _or_null(FLAG),
    "counts": _or_null(
        _object(
            _each(_COUNT, "series", "readings", "missing", "wrong", "points_stored", "stock_points")
            | _each(_NUMBER, "samples_sent", "bytes_stored", "stock_bytes", "worst")
        )
    ),
    "faulty_meters": _TEXTS,
}
_RESULT = {
    **_VERIFIED,
    "unmatched": _list(_object(_each(TEXT, "kind", "text"))),
    "sources": _list(SOURCE),
    "plan": _or_null(ID),
    "applied": FLAG,
    "note": TEXT,
    "refused": ID,
    "unread_series": _COUNT,
    "unread": _list(_object(_KEY)),
    "selected": _COUNT,
    "preview": _PREVIEW,
    "diff": _object(_CHANGES),
    "kept": _list(_object(_KEY | {"reason": TEXT})),
}
LISTED_JOB = _object(_JOB)
JOB = _object(_JOB | {"result": _or_null(_object({}, _RESULT))})

# Agents, and the whole

_WATCH_STATES = ("on", "off", "failed", "unavailable")
_WATCH = {"series": _COUNT, "unwatched_meters": _TEXTS}
_STOCK, _TIERED = _object({}, _each(_COUNT, *_WORK[:-1])), _object({}, _each(_COUNT, *_WORK))
_RUNNING = _object(
    _each(TEXT, "host", "release")
    | _each(_COUNT, "started", "tick")
    | _each(_TEXTS, "groups", "keys")
    | _each(FLAG, "sends", "watches", "heartbeat", "forced_shadow", "suspended")
    | {"intervals": _mapping(_SECONDS), "refusal": _or_null(TEXT)}
)
AGENT = _object(
    {
        "name": TEXT,
        "last_contact": _TIME,
        "silent": FLAG,
        "plan": _or_null(ID),
        "up_to_date": FLAG,
        "shadow": _or_null(FLAG),
        "since": _or_null(_TIME),
        "stuck": FLAG,
        "stock": _or_null(_STOCK),
        "tiered": _or_null(_TIERED),
        "recent": _object({"stock": _STOCK, "tiered": _TIERED}),
        "wrong": _or_null(_object({}, _each(_COUNT, "fleet", "own"))),
        "watch": _or_null(
            _object(_WATCH | {"state": one_of(_WATCH_STATES), "reason": _or_null(TEXT)})
        ),
        "problem": _or_null(TEXT),
        **_each(_or_null(_COUNT), "anomalies", "missed"),
        **_each(_object(_SAVINGS), "savings", "saved"),
        "mode": one_of(Mode),
        **_each(FLAG, "held", "retired"),
        "running": _or_null(_RUNNING),
    }
)
_SAVED = {"stock_samples": _COUNT} | _each(
    _or_null(_NUMBER), "samples_saved", "polls_saved", "calls_saved", "wrong_fleet", "wrong_own"
)
DAY_OF_SAVINGS = _object({"day": TEXT | {"format": "date"}, "mode": one_of(Mode)} | _SAVED)
MODE_RULE = _object({"by": one_of(("host", "group")), "glob": TEXT, "mode": one_of(Mode)})
MODE_SET = _object({"mode": one_of(Mode)} | _each(_TEXTS, "agents", "unmatched"))
KEY = _object({"service_key": TEXT})
_NOTIFICATION_AGENT = _object(
    _each(TEXT, "name", "release")
    | {"last_contact": _TIME, "silent": FLAG, "workers": _COUNT, "publishers": _TEXTS}
)
_LINKS = {
    "problems": _list(_object({"link": one_of(Link)} | _each(TEXT, "what", "remedy"))),
    "hold": _or_null(TEXT),
    "notification_agents": _list(_NOTIFICATION_AGENT),
    "readings": _object(
        _each(_COUNT, "compared", "missing", "wrong") | {"checked": _or_null(_TIME)}
    ),
    "gnocchi_fills": FLAG,
    "shadow_agents": _COUNT,
    "verdict": _or_null(_object(_SAVED | {"seconds": _COUNT, "obstacles": _TEXTS, "ready": FLAG})),
}
STATUS = _object(
    _STATE
    | _LINKS
    | {
        "candidate": _or_null(ID),
        "service_key": TEXT,
        **_each(_COUNT, "agents", "silent_agents", "stuck_agents", "plan_series", "drifting"),
        **_each(_or_null(_TIME), "plan_created", "suspended_since"),
        "untiered_share": _or_null(_NUMBER),
        "has_worker": FLAG,
        "backlog": _object({"jobs": _COUNT, "since": _or_null(_TIME)}),
        "learning": _object(
            {"succeeded": _or_null(_TIME), "job": _or_null(ID)}
            | _each(_or_null(TEXT), "error", "refusal")
            | _each(_COUNT, "refused_candidates", "unread_series")
        ),
        "overrides": _object(_each(_COUNT, *map(str, OverrideKind))),
        **_each(_object(_SAVINGS), "saved", "savings", "recent_savings", "shadow_savings"),
        "wrong": _object(_each(_or_null(_NUMBER), "fleet", "own")),
        "watch": _object(_WATCH | {"agents": _object(_each(_COUNT, *_WATCH_STATES))}),
        "sources": _list(SOURCE),
        "verification": _or_null(_object(_VERIFIED | {"at": _TIME, "note": _or_null(TEXT)})),
        "warnings": _TEXTS,
    }
)
_CHECK = _each(TEXT, "name", "finding") | _each(_or_null(TEXT), "remedy", "file")
CHECKLIST = _object({"checks": _list(_object(_CHECK | _each(FLAG, "done", "required")))})
_NAME = _each(TEXT, "kind", "text") | {"ids": _TEXTS, "is_name": FLAG}
NAMES = _object({"names": _list(_object(_NAME))})

AUDIT = _object(
    {"id": ID, "at": _TIME, "action": one_of(AuditAction)} | _each(TEXT, "by", "subject", "reason")
)

# Usage

TOTAL = _object(
    {
        **_each(_TIME, "begin", "end"),
        **_each(TEXT, "meter", "calculation", "unit"),
        "quantity": _or_null(_NUMBER),
        "exact": _or_null(TEXT),
        **_each(_COUNT, "series", "samples"),
        "coverage": _or_null(_NUMBER),
        **_each(FLAG, "estimated", "closed"),
        "adjusts": _or_null(TEXT),
        "marks": _TEXTS,
    },
    _each(
        TEXT | {"description": "if grouped by"},
        *("project_id", "project_name", "user_id", "user_name", "resource_id", "flavor"),
    ),
)
CLOSING = _object(
    {"month": TEXT, "closed": _TIME, "closed_by": TEXT, "checksum": TEXT, "forced_past": _TEXTS}
)
MONTH = _object(
    {
        "month": TEXT,
        "closed": FLAG,
        "closing": _or_null(CLOSING),
        **_each(_TEXTS, "obstacles", "waiting_for"),
        "projects": _list(
            _object(
                _each(TEXT, "project_id", "project_name")
                | {"set_aside": _COUNT, "set_aside_because": _TEXTS, "marked": _mapping(_COUNT)}
            )
        ),
        **_each(_list(TOTAL), "totals", "adjustments"),
    }
)
CORRECTION = _object(
    {"id": ID, "made": _TIME, "details": {"type": "object"}}
    | _each(TEXT, "made_by", "kind", "reason")
)
SET_ASIDE = _object({"received": _TIME, "reason": TEXT, "content": TEXT})
USAGE_STATUS = _object(
    {"time_zone": TEXT, "has_queue": FLAG, "complete_until": _TIME}
    | _each(_COUNT, "samples_to_fold", "series_to_settle", "set_aside")
    | _each(_or_null(_TIME), "queue_read_until", "closed_until", "adjustable_from")
)
