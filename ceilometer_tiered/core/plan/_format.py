"""A plan to and from its JSON form."""

import json
import math
import re
import sys
from collections.abc import Hashable, Mapping
from dataclasses import asdict
from functools import lru_cache
from string import ascii_lowercase
from typing import TypeVar, cast
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Field, Kind, SeriesKey
from ceilometer_tiered.core.plan._plan import (
    Assignment,
    Plan,
    Provenance,
    Relation,
    StorageMode,
    StorageRule,
    Tuning,
    WatchSettings,
)
from ceilometer_tiered.core.policy import (
    RuleSet,
    Sampling,
    decode_mapping,
    decode_profiles,
    encode_mapping,
    encode_profiles,
)
from ceilometer_tiered.core.risk import HIGHEST_THRESHOLD, Weights
from ceilometer_tiered.core.schedule import (
    DAY_NAMES,
    Schedule,
    Window,
    divides_a_day,
    format_clock,
    parse_clock,
)
from ceilometer_tiered.core.times import DAY, MINUTE, WEEK, format_time, parse_time, parse_zone

FORMAT = 1

_Shared = TypeVar("_Shared", bound=Hashable)
_LETTERS = re.compile("[a-z]*")
_HEAVIEST = 100
_PLAN_KEYS = (
    "format", "learned", "expires", "time_zone", "tick", "tuning", "rulebook", "tiers", "series",
    "watch",
)  # fmt: skip
_SERIES_KEYS = frozenset((
    "resource_id", "meter", "type", "sampling", "tier", "tolerance", "storage", "habit", "reason",
    "flags", "profiles", "rhythm", "own_tolerance",
))  # fmt: skip


def encode_plan(plan: Plan) -> str:
    """JSON with one line for each tier and series, so that grep and diff work on it."""
    head = {
        "format": FORMAT,
        "learned": plan.learned and _encode_provenance(plan.learned),
        "expires": None if plan.expires is None else format_time(plan.expires),
        "time_zone": plan.zone.key,
        "tick": plan.tick,
        "tuning": asdict(plan.tuning),
        "rulebook": plan.rule_set and encode_rule_set(plan.rule_set),
        "watch": _encode_watch(plan.watch),
    }
    lists = {
        "tiers": [_encode_tier(name, schedule) for name, schedule in plan.tiers.items()],
        "series": [_encode_series(key, plan.series[key]) for key in sorted(plan.series)],
    }
    parts = [f'  "{key}": {_dump(value)}' for key, value in head.items()]
    for key, entries in lists.items():
        lines = ",".join(f"\n    {_dump(entry)}" for entry in entries)
        parts.append(f'  "{key}": [{lines}\n  ]')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def decode_plan(document: Field) -> Plan:
    document["format"].integer(1)
    document.require_format(FORMAT).allow(_PLAN_KEYS)
    tuning = _decode_tuning(document["tuning"])
    tiers: dict[str, Schedule] = {}
    for entry in document["tiers"].items():
        name = entry["name"].text()
        if name in tiers:
            entry["name"].fail(f"two tiers are named {name!r}", "Rename or remove one")
        tiers[name] = _decode_schedule(entry)
    series: dict[SeriesKey, Assignment] = {}
    for entry in document["series"].items():
        key = SeriesKey(sys.intern(entry["resource_id"].text()), sys.intern(entry["meter"].text()))
        if key in series:
            entry.fail(f"{key} is listed twice", "Remove one of the two")
        series[key] = _decode_assignment(entry, tiers, tuning)
    zone = document["time_zone"]
    return Plan(
        tick=document["tick"].integer(1, WEEK),
        zone=zone.parsed(parse_zone) if zone else ZoneInfo("UTC"),
        tiers=tiers,
        series=series,
        tuning=tuning,
        expires=document["expires"].parsed(parse_time) if document["expires"] else None,
        rule_set=decode_rule_set(document["rulebook"]) if document["rulebook"] else None,
        learned=_decode_provenance(document["learned"]) if document["learned"] else None,
        watch=_decode_watch(document["watch"]),
    )


def decode_slot(slot: Field, default: int | None = None) -> int:
    seconds = slot.integer(MINUTE, DAY, default)
    if not divides_a_day(seconds):
        slot.fail(
            f"a slot of {seconds} s does not divide a day into whole minutes",
            "Use 300, 900 or 3600, for example",
        )
    return seconds


def _dump(value: object) -> str:
    return json.dumps(value, allow_nan=False)


def _encode_provenance(learned: Provenance) -> dict[str, object]:
    times = {"first": format_time(learned.first), "last": format_time(learned.last)}
    return asdict(learned) | times


def _decode_provenance(learned: Field) -> Provenance:
    learned.allow(("first", "last", "method", "preset", "budget"))
    return Provenance(
        learned["first"].parsed(parse_time),
        learned["last"].parsed(parse_time),
        learned["method"].text(),
        learned["preset"].text(),
        learned["budget"].number(0, 1),
    )


def _decode_tuning(tuning: Field) -> Tuning:
    default = Tuning()
    tuning.allow(asdict(default))
    budget_weights = tuple(each.number(0) for each in tuning["appetites"].items())
    if len(budget_weights) not in (0, len(ascii_lowercase)):
        tuning["appetites"].fail("'appetites' is not one number a letter", "Write 26, or none")
    return Tuning(
        slot=decode_slot(tuning["slot"], default.slot),
        threshold=tuning["threshold"].number(1e-6, HIGHEST_THRESHOLD, default.threshold),
        allowance=tuning["allowance"].number(0, 1, default.allowance),
        short_memory=tuning["short_memory"].integer(1, WEEK, default.short_memory),
        long_memory=tuning["long_memory"].integer(1, WEEK, default.long_memory),
        drift_memory=tuning["drift_memory"].integer(1, WEEK, default.drift_memory),
        weights=_decode_weights(tuning["weights"]),
        appetites=budget_weights,
    )


def _decode_weights(weights: Field) -> Weights:
    defaults = asdict(Weights())
    weights.allow(defaults)
    return Weights(
        *(
            weights[name].number(-_HEAVIEST if name == "base" else 0, _HEAVIEST, default)
            for name, default in defaults.items()
        )
    )


def _encode_watch(watch: WatchSettings) -> dict[str, object]:
    meters = [
        {"meter": meter, "type": kind, "tolerance": tolerance}
        for (meter, kind), tolerance in sorted(watch.tolerances.items())
    ]
    return {"keep_alive": watch.keep_alive, "meters": meters}


def _decode_watch(watch: Field) -> WatchSettings:
    watch.allow(("keep_alive", "meters"))
    entries = (each.allow(("meter", "type", "tolerance")) for each in watch["meters"].items())
    return WatchSettings(
        watch["keep_alive"].integer(1, WEEK, WatchSettings.keep_alive),
        {(e["meter"].text(), e["type"].choice(Kind)): e["tolerance"].number(0) for e in entries},
    )


def encode_rule_set(rule_set: RuleSet) -> dict[str, object]:
    return {"mapping": encode_mapping(rule_set.mapping), **encode_profiles(rule_set.profiles)}


def decode_rule_set(rule_set: Field) -> RuleSet:
    rule_set.allow(("mapping", "profiles"))
    # Strict even on an agent: to overlook a selector or a flag could take protection away.
    mapping = decode_mapping(Field(rule_set["mapping"].value, rule_set["mapping"].location))
    profiles = Field({"profiles": rule_set["profiles"].value}, rule_set.location)
    return RuleSet(mapping, decode_profiles(profiles, mapping.flags))


def _encode_tier(name: str, schedule: Schedule) -> dict[str, object]:
    windows = [
        {
            "days": [DAY_NAMES[day] for day in window.days],
            "start": format_clock(window.start),
            "end": format_clock(window.end),
            "interval": window.interval,
        }
        for window in schedule.windows
    ]
    own = {"keep_alive": schedule.keep_alive} if schedule.keep_alive else {}
    return {"name": name, "floor": schedule.floor, **own, "windows": windows}


def _decode_schedule(tier: Field) -> Schedule:
    tier.allow(("name", "floor", "keep_alive", "windows"))
    windows = tuple(_decode_window(window) for window in tier["windows"].items())
    keep_alive = tier["keep_alive"].integer(1, WEEK) if tier["keep_alive"] else None
    return Schedule(tier["floor"].integer(1, WEEK), windows, keep_alive)


def _decode_window(entry: Field) -> Window:
    entry.allow(("days", "start", "end", "interval"))
    days = {DAY_NAMES.index(day.one_of(DAY_NAMES)) for day in entry["days"].items()}
    window = Window(
        tuple(sorted(days)),
        entry["start"].parsed(parse_clock),
        entry["end"].parsed(parse_clock),
        entry["interval"].integer(1, WEEK),
    )
    if not days or not window.length:
        entry.fail("this window covers no time", "Give it days, and an end unlike its start")
    return window


def _encode_series(key: SeriesKey, assignment: Assignment) -> dict[str, object]:
    rule = assignment.storage
    storage: dict[str, object] = {"rule": rule.keep}
    if rule.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW):
        storage |= {"deadband": rule.deadband, "keep_alive": rule.keep_alive}
    if rule.relation:
        storage |= asdict(rule.relation)
    optional = {
        "flags": assignment.flags,
        "profiles": assignment.profiles,
        "reason": assignment.reason,
        "habit": assignment.daily_profile.decode(),
        "rhythm": assignment.intra_hour_profile.decode(),
    }
    own = assignment.own_tolerance
    return {
        "resource_id": key.resource_id,
        "meter": key.meter,
        "type": assignment.kind,
        "sampling": assignment.sampling,
        "tier": assignment.tier,
        "tolerance": assignment.tolerance,
        **({} if own is None else {"own_tolerance": own}),
        "storage": storage,
        **{name: value for name, value in optional.items() if value},
    }


def _decode_assignment(entry: Field, tiers: Mapping[str, Schedule], tuning: Tuning) -> Assignment:
    entry.allow(_SERIES_KEYS)
    sampling = entry["sampling"].choice(Sampling, Sampling.TIERED)
    tier = sys.intern(entry["tier"].one_of(tiers)) if entry["tier"] else None
    if tier and sampling is Sampling.CONSERVATIVE:
        entry["tier"].fail("a series with conservative sampling has a tier", "Set 'tier' to null")
    daily_profile = entry["habit"].text("")
    if daily_profile and (
        len(daily_profile) != DAY // tuning.slot or not _LETTERS.fullmatch(daily_profile)
    ):
        entry["habit"].fail(
            "'habit' is not one letter for each slot of a day",
            f"Write {DAY // tuning.slot} letters from a to z, or remove it",
        )
    intra_hour_profile = entry["rhythm"].text("")
    if len(intra_hour_profile) > 60 or not _LETTERS.fullmatch(intra_hour_profile):
        entry["rhythm"].fail(
            "'rhythm' is not one letter for each equal part of an hour",
            "Write up to 60 letters from a to z, or remove it",
        )
    return Assignment(
        kind=entry["type"].choice(Kind),
        sampling=sampling,
        tier=tier,
        tolerance=_shared(entry["tolerance"].number(0)),
        storage=_decode_storage(entry["storage"]),
        daily_profile=daily_profile.encode(),
        intra_hour_profile=intra_hour_profile.encode(),
        reason=sys.intern(entry["reason"].text("")),
        flags=_shared(tuple(flag.text() for flag in entry["flags"].items())),
        profiles=_shared(tuple(name.text() for name in entry["profiles"].items())),
        own_tolerance=entry["own_tolerance"].number(0) if entry["own_tolerance"] else None,
    )


def _decode_storage(storage: Field) -> StorageRule:
    storage.allow(("rule", "deadband", "keep_alive", "leader", "slope", "intercept"))
    keep = storage["rule"].choice(StorageMode, StorageMode.ALL)
    if keep not in (StorageMode.ON_CHANGE, StorageMode.FOLLOW):
        return _shared(StorageRule(keep))
    relation = None
    if keep is StorageMode.FOLLOW:
        slope, intercept = (storage[name].number(-math.inf) for name in ("slope", "intercept"))
        relation = Relation(storage["leader"].text(), slope, intercept)
    deadband, keep_alive = storage["deadband"].number(0), storage["keep_alive"].integer(1, WEEK)
    return _shared(StorageRule(keep, deadband, keep_alive, relation))


def _shared(value: _Shared) -> _Shared:
    """One object for equal values, which thousands of series have."""
    return cast(_Shared, _first_equal(value))


@lru_cache(maxsize=1024)
def _first_equal(value: Hashable) -> Hashable:
    return value
