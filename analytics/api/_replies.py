"""The JSON Schemas of replies. They leave objects open, since a later release may add keys."""

from analytics.api.schemas import FLAG, ID, one_of
from analytics.service import AGENT_STATES, WATCH_STATES, AuditAction, JobState, Json, Link, Mode
from analytics.service import SAVED as SAVED_WORK
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.plan import OverrideKind
from ceilometer_tiered.core.policy import Sampling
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
# docs/plan.schema.json has the rest of a plan's keys, which differ by its format.
_OPEN = {"additionalProperties": True}
_TIER = {"name": TEXT, "floor": _SECONDS, "windows": _list(_WINDOW)}
_ASSIGNMENT = _KEY | {
    "type": one_of(Kind),
    "sampling": one_of(Sampling),
    "tier": _or_null(TEXT),
    "tolerance": _NUMBER,
}
PLAN_DOCUMENT = _OPEN | _object(
    {
        "format": _COUNT,
        "time_zone": TEXT,
        "tick": _SECONDS,
        "tiers": _list(_OPEN | _object(_TIER)),
        "series": _list(_OPEN | _object(_ASSIGNMENT)),
    }
)
_IN_WORDS = _object(_each(TEXT, "polled", "when", "stored"))
TIER = _OPEN | _object(_TIER | {"series": _COUNT, "time_zone": TEXT, "in_words": _IN_WORDS})
SERIES = _OPEN | _object(_ASSIGNMENT | _each(_or_null(TEXT), "project_id", "name"))
EXPLANATION = _object(
    _KEY
    | {
        "plan": ID,
        "suspended": FLAG,
        "assignment": _or_null(SERIES),
        "devices": _TEXTS,
        "profiles": _list(_object(_PROFILE)),
        "overrides": _list(OVERRIDE),
        **_each(_or_null(TEXT), "agent", "reason", "polled", "stored", "next_poll_cause"),
        "next_poll": _or_null(_TIME),
        "risk": _or_null(_TEXTS),
    }
)

# Stored plans

_EXPECTED = (
    *("readings", "unseen", "unseen_by_stock", "stored", "stored_wrong"),
    *("skip_polls", "skip_wrong", "skip_unseen", "skip_sum_error"),
)
# A plan of an earlier release has other figures.
_PREVIEW = _OPEN | _object(
    {"series": _COUNT, "days": _NUMBER}, _each(_or_null(_NUMBER), *_EXPECTED)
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
_SIDE = _OPEN | _object({"tier": _or_null(TEXT), "sampling": one_of(Sampling), "storage": TEXT})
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
_RESULT = {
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

_FEATURE = _object({"state": TEXT, "reason": _or_null(TEXT)})
_SINKS = _mapping(_object(_each(_COUNT, "offered", "taken")))
_ACCOUNT = _each(_COUNT, "taken", "received", "lost_batches")
_ACCOUNT |= {"sinks": _SINKS, "newest": _or_null(_TIME)}
_SHARES = _each(_or_null(_NUMBER), *SAVED_WORK)
_RUNNING = _object(
    _each(TEXT, "host", "release", "run")
    | _each(_COUNT, "started", "tick", "watched_series")
    | _each(_TEXTS, "groups", "keys", "unwatched_meters")
    | _each(_FEATURE, "batches", "watch", "fast")
    | _each(FLAG, "exports", "skips_polls", "forced_shadow", "suspended")
    | {"intervals": _mapping(_SECONDS), "counts": _mapping(_COUNT), "refusal": _or_null(TEXT)}
    | {"faults": _list(_object(_each(TEXT, "what", "remedy")))}
)
AGENT = _object(
    {
        "name": TEXT,
        "state": one_of(AGENT_STATES),
        "mode": one_of(Mode),
        "plan": _or_null(ID),
        "last_contact": _TIME,
        **_each(FLAG, "shadow", "silent", "stuck", "retired", "up_to_date"),
        "problem": _or_null(TEXT),
        "running": _or_null(_RUNNING),
        "saved": _object(_SHARES),
        "readings": _or_null(_object(_ACCOUNT | {"batched": _COUNT})),
    }
)
_FIGURES_OF_DAYS = _each(_COUNT, "stock_samples", "fast_readings") | _each(
    _or_null(_NUMBER), "bytes_saved", "messages_saved", "polls_saved", "samples_saved", "wrong"
)
DAY_OF_SAVINGS = _object(
    {"day": TEXT | {"format": "date"}, "mode": one_of(Mode)} | _FIGURES_OF_DAYS
)
SAVED = _object(
    _SHARES
    | {"since": _or_null(_TIME)}
    | _each(_COUNT, "readings", "fast_readings", "spikes", "spikes_by_tiers", "spikes_by_stock")
)
MODE_RULE = _object({"by": one_of(("host", "group")), "glob": TEXT, "mode": one_of(Mode)})
MODE_SET = _object({"mode": one_of(Mode)} | _each(_TEXTS, "agents", "unmatched"))
KEY = _object({"service_key": TEXT})
_NOTIFICATION_AGENT = _object(
    _each(TEXT, "name", "release")
    | {"last_contact": _TIME, "silent": FLAG, "workers": _COUNT, "publishers": _TEXTS}
)
_PROBLEM = {"link": one_of(Link), "critical": FLAG} | _each(TEXT, "check", "what", "remedy")
_VERDICT = _FIGURES_OF_DAYS | {"seconds": _COUNT, "obstacles": _TEXTS, "ready": FLAG}
STATUS = _object(
    _STATE
    | {
        "problems": _list(_object(_PROBLEM)),
        "warnings": _TEXTS,
        "readings": _object(
            _ACCOUNT | {"state": one_of(("complete", "faulty", "unknown", "exported"))}
        ),
        **_each(SAVED, "saved", "recently_saved"),
        "verdict": _or_null(_object(_VERDICT)),
        "notification_agents": _list(_NOTIFICATION_AGENT),
        "add_on": _or_null(FLAG),
        "fast": _object(
            {"agents": _COUNT, "why_not": _list(_object({"reason": TEXT, "agents": _COUNT}))}
        ),
        "watch": _object(
            {"series": _COUNT, "unwatched_meters": _TEXTS}
            | {"agents": _object(_each(_COUNT, *WATCH_STATES))}
        ),
        "candidate": _or_null(ID),
        "service_key": TEXT,
        **_each(_COUNT, "agents", "silent_agents", "stuck_agents", "shadow_agents"),
        **_each(_COUNT, "hosts", "saving_hosts", "plan_series"),
        **_each(_or_null(_TIME), "plan_created", "suspended_since"),
        "untiered_share": _or_null(_NUMBER),
        **_each(FLAG, "has_worker", "gives_up_detail"),
        "backlog": _object({"jobs": _COUNT, "since": _or_null(_TIME)}),
        "learning": _object(
            {"succeeded": _or_null(_TIME), "job": _or_null(ID)}
            | _each(_or_null(TEXT), "error", "refusal")
            | _each(_COUNT, "refused_candidates", "unread_series")
        ),
        "overrides": _mapping(_COUNT),
        "sources": _list(SOURCE),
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
        **_each(_TEXTS, "marks", "causes"),
        **_each(_or_null(TEXT), "billed", "new_total"),
    },
    _each(
        TEXT | {"description": "if grouped by"},
        *("project_id", "project_name", "user_id", "user_name"),
        *("resource_id", "resource_name", "flavor"),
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
    {"id": ID, "made": _TIME, "details": {"type": "object"}, "undone_by": _or_null(ID)}
    | _each(TEXT, "made_by", "kind", "reason")
)
SET_ASIDE = _object(
    {"received": _TIME, "time": _or_null(_TIME), "dismissed": _or_null(ID)}
    | _each(TEXT, "id", "reason", "project_id", "project_name", "resource_id", "meter", "content")
)
RETRIED = _object(_each(_COUNT, "tried", "still_set_aside"))
MARK = _object(
    _each(TEXT, "project_id", "project_name", "resource_id", "resource_name", "meter", "mark")
    | {"accepted": _or_null(ID)}
)
EVIDENCE = _object(
    {"time": _TIME, "until": _or_null(_TIME), "marks": _TEXTS}
    | _each(TEXT, "kind", "why", "value", "project_id", "host")
    | _each(FLAG, "used", "late")
)
RATING = _object(
    {
        "is_kept": FLAG,
        "calculations": _TEXTS,
        "quantities": _list(
            _object(_each(TEXT, "calculation", "unit", "exact") | {"labels": _mapping(TEXT)})
        ),
    }
)
USAGE_STATUS = _object(
    {"time_zone": TEXT, "has_queue": FLAG, "complete_until": _TIME, "unmatched_charges": _TEXTS}
    | _each(_COUNT, "samples_to_fold", "series_to_settle", "set_aside")
    | _each(_or_null(_TIME), "queue_read_until", "closed_until", "adjustable_from")
)
