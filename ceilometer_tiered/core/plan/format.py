"""A plan to and from its JSON form. Format 2 is written, and format 1 is read too."""

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Field, Kind, SeriesKey
from ceilometer_tiered.core.plan.model import (
    PER_LETTER,
    QUIETEST,
    Assignment,
    Plan,
    Provenance,
    Response,
    Tier,
    Tuning,
)
from ceilometer_tiered.core.policy import (
    RuleSet,
    Sampling,
    Storage,
    decode_mapping,
    decode_profiles,
    encode_mapping,
    encode_profiles,
)
from ceilometer_tiered.core.schedule import (
    DAY_MINUTES,
    DAY_NAMES,
    Window,
    format_clock,
    parse_clock,
)
from ceilometer_tiered.core.times import HOUR, WEEK, format_time, parse_time, parse_zone

FORMAT = 2

_PLAN_KEYS = (
    "format", "learned", "expires", "time_zone", "tick", "tuning", "rulebook", "control", "general",
    "meters", "policies", "tiers", "series",
)  # fmt: skip
_POLICY_KEYS = frozenset(("sampling", "storage", "deadband", "flags", "profiles", "reason"))
_SERIES_KEYS = _POLICY_KEYS | {
    "resource_id", "meter", "type", "tier", "tolerance", "weight", "policy",
}  # fmt: skip
_MOST_LETTERS = {"weekly": 7, "daily": DAY_MINUTES, "hourly": 60}
_HEAVIEST, _WIDEST = 100, 1e9

# What format 1 had besides. Only `habit`, `allowance` and the watch's meters are still read.
_OLD_SERIES_KEYS = _SERIES_KEYS | {"habit", "rhythm", "own_tolerance"}
_OLD_TUNING_KEYS = ("slot", "threshold", "allowance", "drift_memory", "weights", "appetites")
_OLD_STORAGE_KEYS = ("rule", "deadband", "keep_alive", "leader", "slope", "intercept")
_OLD_RULES = ("conservative", "on_change", "follow", "usage")
_OLD_FAINTEST = 2.0**-10

_dump = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class _Treatment(NamedTuple):
    """The part of an assignment that many series share: an entry of `policies`."""

    sampling: Sampling = Sampling.TIERED
    storage: Storage = Storage.CONSERVATIVE
    deadband: float = 1.0
    flags: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    reason: str = ""

    @classmethod
    def of(cls, each: Assignment) -> "_Treatment":
        return cls(
            each.sampling, each.storage, each.deadband, each.flags, each.profiles, each.reason
        )


def encode_plan(plan: Plan) -> str:
    """JSON with one line for each tier and series, so that grep and diff work on it."""
    treatments = Counter(map(_Treatment.of, plan.series.values()))
    ranked = sorted(treatments, key=lambda each: (-treatments[each], each))
    places = {each: place for place, each in enumerate(ranked)}
    usual = _by_meter(plan.tolerances)

    def entry(key: SeriesKey, each: Assignment) -> dict[str, object]:
        kind, tolerance = usual.get(key.meter, (None, None))
        own = {
            "type": each.kind if each.kind is not kind else None,
            "tier": each.tier,
            "weight": each.weight or None,
            "policy": places[_Treatment.of(each)] or None,
            "tolerance": each.tolerance if each.tolerance != tolerance else None,
        }
        return key._asdict() | {name: value for name, value in own.items() if value is not None}

    head = {
        "format": FORMAT,
        "learned": plan.learned and _encode_provenance(plan.learned),
        "expires": None if plan.expires is None else format_time(plan.expires),
        "time_zone": plan.zone.key,
        "tick": plan.tick,
        "tuning": asdict(plan.tuning),
        "rulebook": plan.rule_set and encode_rule_set(plan.rule_set),
        "control": plan.control,
        "general": _encode_tier(plan.general),
    }
    lists: dict[str, Iterable[object]] = {
        "meters": (
            {"meter": meter, "type": kind, "tolerance": tolerance}
            for (meter, kind), tolerance in sorted(plan.tolerances.items())
        ),
        "policies": (each._asdict() for each in ranked),
        "tiers": ({"name": name, **_encode_tier(tier)} for name, tier in plan.tiers.items()),
        "series": (entry(key, plan.series[key]) for key in sorted(plan.series)),
    }
    parts = [f'"{key}": {_dump(value)}' for key, value in head.items()]
    for key, entries in lists.items():
        lines = ",".join(f"\n{_dump(each)}" for each in entries)
        parts.append(f'"{key}": [{lines}\n]')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def encode_series(key: SeriesKey, assignment: Assignment) -> dict[str, object]:
    """An entry of `series` that leans on no table, and so can be stored apart from its plan."""
    entry: dict[str, object] = key._asdict() | {
        "type": assignment.kind,
        "tier": assignment.tier,
        "tolerance": assignment.tolerance,
        "weight": assignment.weight,
    }
    lists = {"flags": list(assignment.flags), "profiles": list(assignment.profiles)}
    return entry | _Treatment.of(assignment)._asdict() | lists


def decode_plan(document: Field) -> Plan:
    is_old = document["format"].integer(1) == 1
    document.require_format(FORMAT).allow((*_PLAN_KEYS, *["watch"] * is_old))
    tiers: dict[str, Tier] = {}
    for entry in document["tiers"].items():
        name = entry["name"].text()
        if name in tiers:
            entry["name"].fail(f"two tiers are named {name!r}", "Rename or remove one")
        tiers[name] = _decode_tier(entry)
    meters = document["meters"] or document["watch"].allow(("keep_alive", "meters"))["meters"]
    tolerances = {
        (each["meter"].text(), each["type"].choice(Kind)): each["tolerance"].number(0)
        for each in (entry.allow(("meter", "type", "tolerance")) for entry in meters.items())
    }
    usual = _by_meter(tolerances)
    treatments = [
        _decode_treatment(entry.allow(_POLICY_KEYS), _Treatment(), 0)
        for entry in document["policies"].items()
    ] or [_Treatment()]
    series: dict[SeriesKey, Assignment] = {}
    for entry in document["series"].items():
        entry.allow(_OLD_SERIES_KEYS if is_old else _SERIES_KEYS)
        key = SeriesKey(sys.intern(entry["resource_id"].text()), sys.intern(entry["meter"].text()))
        if key in series:
            entry.fail(f"{key} is listed twice", "Remove one of the two")
        series[key] = _decode_assignment(entry, tiers, usual.get(key.meter), treatments)
    zone, general = document["time_zone"], document["general"]
    learned = _decode_provenance(document["learned"]) if document["learned"] else None
    return Plan(
        tick=document["tick"].integer(1, WEEK),
        zone=zone.parsed(parse_zone) if zone else ZoneInfo("UTC"),
        tiers=tiers,
        series=series,
        tuning=_decode_tuning(document["tuning"], learned, is_old),
        expires=document["expires"].parsed(parse_time) if document["expires"] else None,
        rule_set=decode_rule_set(document["rulebook"]) if document["rulebook"] else None,
        learned=learned,
        general=_decode_tier(general) if general else Tier(HOUR),
        tolerances=tolerances,
        control=tuple(owner.text() for owner in document["control"].items()),
    )


def encode_rule_set(rule_set: RuleSet) -> dict[str, object]:
    return {"mapping": encode_mapping(rule_set.mapping), **encode_profiles(rule_set.profiles)}


def decode_rule_set(rule_set: Field) -> RuleSet:
    rule_set.allow(("mapping", "profiles"))
    # Strict even on an agent: to overlook a selector or a flag could take protection away.
    mapping = decode_mapping(Field(rule_set["mapping"].value, rule_set["mapping"].location))
    profiles = Field({"profiles": rule_set["profiles"].value}, rule_set.location)
    return RuleSet(mapping, decode_profiles(profiles, mapping.flags))


def _by_meter(tolerances: Mapping[tuple[str, Kind], float]) -> dict[str, tuple[Kind, float]]:
    """What a series takes from `meters`: nothing, if its meter is listed with several types."""
    listed = Counter(meter for meter, _ in tolerances)
    return {meter: (kind, each) for (meter, kind), each in tolerances.items() if listed[meter] == 1}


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


def _decode_tuning(tuning: Field, learned: Provenance | None, is_old: bool) -> Tuning:
    default = Tuning()
    tuning.allow((*asdict(default), *_OLD_TUNING_KEYS * is_old))
    budget = learned.budget if learned else tuning["allowance"].number(0, 1, default.budget)
    return Tuning(
        budget=tuning["budget"].number(0, 1, budget),
        usual_weight=tuning["usual_weight"].number(0, 1, default.usual_weight),
        short_memory=tuning["short_memory"].integer(1, WEEK, default.short_memory),
        long_memory=tuning["long_memory"].integer(1, WEEK, default.long_memory),
    )


def _encode_tier(tier: Tier) -> dict[str, object]:
    windows = [
        {
            "days": [DAY_NAMES[day] for day in window.days],
            "start": format_clock(window.start),
            "end": format_clock(window.end),
            "interval": window.interval,
        }
        for window in tier.windows
    ]
    return {
        "floor": tier.floor,
        "polls": tier.polls,
        "windows": windows,
        **{name: getattr(tier, name).decode() for name in _MOST_LETTERS},
        "response": asdict(tier.response),
    }


def _decode_tier(tier: Field) -> Tier:
    tier.allow(("name", "floor", "polls", "windows", "response", "keep_alive", *_MOST_LETTERS))
    weekly, daily, hourly = (_decode_letters(tier[name], n) for name, n in _MOST_LETTERS.items())
    defaults = asdict(Response())
    response = tier["response"].allow(defaults)
    powers = (
        response[name].number(-_HEAVIEST if name == "base" else 0, _HEAVIEST, default)
        for name, default in defaults.items()
    )
    return Tier(
        floor=tier["floor"].integer(1, WEEK),
        windows=tuple(_decode_window(window) for window in tier["windows"].items()),
        weekly=weekly,
        daily=daily,
        hourly=hourly,
        response=Response(*powers),
        polls=tier["polls"].number(0, 1) if tier["polls"] else None,
    )


def _decode_letters(profile: Field, most: int) -> bytes:
    letters = profile.text("")
    if len(letters) > most or not re.fullmatch("[a-z]*", letters):
        profile.fail(
            f"{profile.location[-1]!r} is not one letter for each equal part of its period",
            f"Write up to {most} letters from a to z, or remove it",
        )
    return letters.encode()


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


def _decode_assignment(
    entry: Field,
    tiers: Mapping[str, Tier],
    of_meter: tuple[Kind, float] | None,
    treatments: list[_Treatment],
) -> Assignment:
    usual_kind, usual_tolerance = of_meter or (None, None)
    tolerance = entry["tolerance"].number(0, default=usual_tolerance)
    treatment = treatments[entry["policy"].integer(0, len(treatments) - 1, 0)]
    if isinstance(entry.value, dict) and not _POLICY_KEYS.isdisjoint(entry.value):
        treatment = _decode_treatment(entry, treatment, tolerance)
    tier = sys.intern(entry["tier"].one_of(tiers)) if entry["tier"] else None
    if tier and treatment.sampling is Sampling.CONSERVATIVE:
        entry["tier"].fail("a series with conservative sampling has a tier", "Set 'tier' to null")
    assignment = Assignment(
        kind=entry["type"].choice(Kind) if entry["type"] or not usual_kind else usual_kind,
        tier=tier,
        tolerance=tolerance,
        weight=entry["weight"].number(0, 1, 0.0),
        **treatment._asdict(),
    )
    if entry["habit"] and (habit := _decode_letters(entry["habit"], DAY_MINUTES)):
        mean = _OLD_FAINTEST * fmean(math.expm1((each - QUIETEST) * PER_LETTER) for each in habit)
        return replace(assignment, weight=float(f"{min(mean, 1):.2g}"))
    return assignment


def _decode_treatment(entry: Field, usual: _Treatment, tolerance: float) -> _Treatment:
    storage, deadband = entry["storage"], entry["deadband"].number(0, default=usual.deadband)
    if isinstance(storage.value, dict):
        # Format 1's rule, with its deadband in the meter's unit. Only a profile asked for one.
        rule = storage.allow(_OLD_STORAGE_KEYS)["rule"].one_of(_OLD_RULES, "conservative")
        stored = Storage.CONSERVATIVE if rule == "conservative" else Storage.AGGREGATED
        if rule != "conservative":
            width = 0 if rule == "usage" else storage["deadband"].number(0)
            deadband = round(min(width / tolerance, _WIDEST), 9) if tolerance else 0
    else:
        stored = storage.choice(Storage, usual.storage)
    flags, profiles = (
        tuple(each.text() for each in entry[name].items()) if entry[name] else getattr(usual, name)
        for name in ("flags", "profiles")
    )
    sampling = entry["sampling"].choice(Sampling, usual.sampling)
    reason = entry["reason"].text("") if entry["reason"] else usual.reason
    return _shared(_Treatment(sampling, stored, deadband, flags, profiles, reason))


@lru_cache(maxsize=1024)
def _shared(treatment: _Treatment) -> _Treatment:
    """One object for equal values, which thousands of series have."""
    return treatment
