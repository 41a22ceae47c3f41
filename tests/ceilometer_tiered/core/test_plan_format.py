import json
import uuid
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from ceilometer_tiered.core import Field, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.plan import (
    Assignment,
    Plan,
    Provenance,
    Tier,
    Tuning,
    decode_plan,
    encode_plan,
    encode_series,
)
from ceilometer_tiered.core.plan.model import Response
from ceilometer_tiered.core.policy import (
    Policy,
    PolicyMapping,
    PolicyRow,
    Profile,
    RuleSet,
    Sampling,
    Selector,
    Storage,
)
from ceilometer_tiered.core.policy.profile import BUILT_IN_FLAGS
from ceilometer_tiered.core.schedule import Window
from ceilometer_tiered.files import load_mapping, load_plan
from tests.support.plans import assign, make_plan

# Never edit this file: it stands for the plans that are already on people's nodes.
FORMAT_1 = Path(__file__).with_name("plan-format-1.json")
DOCS = Path(__file__).parents[3] / "docs"
SCHEMA = Draft202012Validator(json.loads((DOCS / "plan.schema.json").read_text()))
MAPPING = load_mapping()
FORMAT_2 = encode_plan(
    replace(load_plan(FORMAT_1), tolerances={("cpu", Kind.CUMULATIVE): 2}, control=("007",))
)
ABSENT = object()
WINDOW = ("tiers", 0, "windows", 0)
PROFILE = ("rulebook", "profiles", 0)


def changed(location, value, text=FORMAT_2):
    document = json.loads(text)
    parent = reduce(getitem, location[:-1], document)
    if value is ABSENT:
        del parent[location[-1]]
    else:
        parent[location[-1]] = value
    return document


def locations(value, prefix=()):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*prefix, key)
            yield from locations(child, (*prefix, key))


def tuples(elements, **sizes):
    return st.lists(elements, max_size=3, **sizes).map(tuple)


names = st.text(min_size=1, max_size=6)
seconds = st.integers(1, 604800)
times = st.integers(0, 4 * 10**9)
amounts = st.floats(0, allow_infinity=False)
globs = tuples(st.text("a*?[é", min_size=1, max_size=4), min_size=1)
windows = st.builds(
    Window,
    st.sets(st.integers(0, 6), min_size=1).map(lambda days: tuple(sorted(days))),
    st.integers(0, 1439),
    st.integers(0, 1440),
    seconds,
).filter(lambda window: window.length)
profiles = st.builds(
    Profile,
    names,
    st.builds(Selector, globs, globs, globs, st.dictionaries(names, globs, max_size=2)),
    st.dictionaries(st.sampled_from(BUILT_IN_FLAGS), st.booleans(), min_size=1),
)
shares = st.floats(0, 1)
letters = st.sampled_from([b"", b"amz"])
responses = st.builds(Response, st.floats(-100, 100), wait=st.floats(0, 100))
tiers_of = st.builds(
    Tier, seconds, tuples(windows), letters, letters, letters, responses, st.none() | shares
)
meters, kinds = st.sampled_from("ab"), st.sampled_from(Kind)
tolerances = st.sampled_from([0, 1]) | amounts


@st.composite
def plans(draw):
    tiers = draw(st.dictionaries(names, tiers_of, max_size=2))
    tuning = Tuning(draw(shares), draw(shares), draw(seconds))
    series = {}
    for key in draw(tuples(st.builds(SeriesKey, names, meters))):
        tier = draw(st.sampled_from([None, *tiers]))
        series[key] = Assignment(
            draw(kinds),
            Sampling.TIERED if tier else draw(st.sampled_from(Sampling)),
            tier,
            draw(tolerances),
            draw(st.sampled_from(Storage)),
            draw(shares),
            draw(st.text(max_size=6)),
            draw(tuples(names)),
            draw(tuples(names)),
            draw(amounts),
        )
    return Plan(
        draw(seconds),
        ZoneInfo(draw(st.sampled_from(["UTC", "Etc/GMT+5", "America/Argentina/Salta"]))),
        tiers,
        series,
        tuning,
        draw(st.none() | times),
        draw(st.none() | st.builds(RuleSet, st.just(MAPPING), tuples(profiles))),
        draw(st.none() | st.builds(Provenance, times, times, names, names, shares)),
        draw(tiers_of),
        draw(st.dictionaries(st.tuples(meters, kinds), tolerances)),
        draw(tuples(names)),
    )


def test_a_format_1_plan_still_opens():
    assert load_plan(FORMAT_1, strict=True) == Plan(
        tick=300,
        zone=ZoneInfo("Europe/Amsterdam"),
        tiers={"nights": Tier(3600, (Window((0, 6), 1320, 150, 300),))},
        series={
            ("007", "cpu"): Assignment(
                "cumulative", "tiered", "nights", 1.5, "aggregated", weight=0.26,
                flags=("independent",), deadband=0.5,
            ),
            ("vol-1", "volume.size"): Assignment(
                "gauge", "conservative", None, 10, "aggregated", deadband=0,
                reason="policy", flags=("audited", "charged", "independent"), profiles=("books",),
            ),
        },
        tuning=Tuning(0.25, short_memory=600, long_memory=7200),
        expires=4859740800,
        rule_set=RuleSet(
            PolicyMapping(
                (
                    PolicyRow({"audited": True}, Policy("conservative", "aggregated")),
                    PolicyRow({}, Policy("tiered", "aggregated")),
                ),
                ("audited",),
            ),
            (
                Profile(
                    "books",
                    Selector(meter=("volume.*",), metadata={"team": ("finance",)}),
                    {"audited": True, "charged": True},
                ),
            ),
        ),
        learned=Provenance(1704067200, 1705881300, "similarity", "balanced", 0.25),
    )  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=50)
@given(plans())
def test_an_encoded_plan_fits_the_schema_and_decodes_to_itself(plan):
    document = json.loads(encode_plan(plan))
    SCHEMA.validate(document)
    assert decode_plan(Field(document)) == plan
    document["series"] = [encode_series(*pair) for pair in plan.series.items()]
    SCHEMA.validate(document)
    assert decode_plan(Field(document)) == plan


def test_a_series_takes_under_150_bytes_with_real_ids_and_charged_meters():
    series = {}
    for number in range(300):
        vm = str(uuid.UUID(int=number))
        nic = f"instance-0000abcd-{vm}-tap01234567-89"
        ways = (("read", "write"), ("incoming", "outgoing"))
        keys = [(vm, "cpu"), (vm, "memory.usage")]
        keys += [
            (f"{vm}-vda", f"disk.device.{w}.{n}") for w in ways[0] for n in ("bytes", "requests")
        ]
        keys += [(nic, f"network.{w}.{n}") for w in ways[1] for n in ("bytes", "packets")]
        series |= {SeriesKey(*key): assign("calm, at 22:15", weight=0.0012) for key in keys}
        series[SeriesKey(vm, "cpu")] = assign(None, flags=("charged",), profiles=("compute",))
    tolerances = {(key.meter, Kind.GAUGE): 10 for key in series}
    assert len(encode_plan(make_plan(series, tolerances=tolerances))) < 150 * len(series)


def test_the_schema_is_sound_and_fits_the_kept_plan_and_the_manuals():
    SCHEMA.check_schema(SCHEMA.schema)
    example = (DOCS / "plan-format.md").read_text().split("```json")[1].split("```")[0]
    for text in (FORMAT_1.read_text(), example):
        SCHEMA.validate(json.loads(text))
        assert decode_plan(Field(json.loads(text))).tick == 300


@pytest.mark.parametrize(
    ("location", "value"),
    [
        (("format",), ABSENT),
        (("format",), 3),
        (("tick",), ABSENT),
        (("tick",), 0),
        (("tick",), 1.5),
        (("tick",), "300"),
        (("tick",), True),
        (("expires",), "soon"),
        (("time_zone",), "../UTC"),
        (("novel",), 1),
        (("tuning", "budget"), 2),
        (("learned", "budget"), 2),
        (("tiers", 0, "floor"), 604801),
        ((*WINDOW, "days"), []),
        ((*WINDOW, "days"), ["monday"]),
        ((*WINDOW, "end"), "24:01"),
        (("series",), {}),
        (("series", 0, "resource_id"), 7),
        (("series", 0, "type"), "rate"),
        (("series", 0, "tolerance"), -1),
        (("series", 0, "weight"), 2),
        (("series", 0, "sampling"), "conservative"),
        (("tiers", 0, "daily"), "ZAAM"),
        (("tiers", 0, "hourly"), "m" * 61),
        (("tiers", 0, "response", "wait"), -0.1),
        (("general", "response", "luck"), 1),
        (("policies", 0, "storage"), "lossy"),
        (("policies", 0, "novel"), 1),
        (("control",), [""]),
        (("rulebook", "mapping", "policies"), []),
        ((*PROFILE, "match"), {}),
        ((*PROFILE, "match", "meter"), []),
        ((*PROFILE, "charged"), "yes"),
    ],
    ids=lambda each: "absent" if each is ABSENT else str(each),
)
def test_the_schema_and_the_decoder_refuse_the_same_plans(location, value):
    document = changed(location, value)
    assert not SCHEMA.is_valid(document)
    with pytest.raises(TieredError):
        decode_plan(Field(document))


@pytest.mark.parametrize(
    ("location", "value", "message"),
    [
        (("series", 0, "tier"), "night", "Change it to 'nights'"),
        (("series", 0, "policy"), 2, "from 0 to 1"),
        (("series", 1, "tolerance"), ABSENT, "'tolerance' is missing"),
        ((*WINDOW, "end"), "22:00", "covers no time"),
        (("series", 1), {"resource_id": "007", "meter": "cpu"}, "listed twice"),
        (("time_zone",), "Mars/Base", "not a time zone"),
    ],
)
def test_the_decoder_also_checks_what_a_schema_cannot(location, value, message):
    with pytest.raises(TieredError, match=message):
        decode_plan(Field(changed(location, value)))


@pytest.mark.parametrize(
    "parent", [(), ("tuning",), ("learned",), WINDOW, ("series", 0), ("policies", 0)]
)
def test_an_agent_ignores_a_key_that_check_refuses(tmp_path, parent):
    path = tmp_path / "plan.json"
    path.write_text(json.dumps(changed((*parent, "novel"), [1])))
    assert load_plan(path) == decode_plan(Field(json.loads(FORMAT_2)))
    with pytest.raises(TieredError, match="unknown key 'novel'"):
        load_plan(path, strict=True)


@pytest.mark.parametrize("parent", [PROFILE, (*PROFILE, "match")])
def test_an_agent_never_overlooks_a_key_that_could_protect(parent):
    with pytest.raises(TieredError, match="unknown key 'novel'"):
        decode_plan(Field(changed((*parent, "novel"), True), strict=False))


@pytest.mark.parametrize(
    "value",
    [
        ABSENT, None, True, 0, -1, 0.5, 10**400, float("nan"), "", "x", "\0", "\ud800", "a/" * 999,
        "__init__/x", "0001-01-01T00:00+10:00", "9999-12-31T23:59-10:00", [], [None], [[]], {},
        {"": {}},
    ],
    ids=lambda each: "absent" if each is ABSENT else ascii(each)[:12],
)  # fmt: skip
@pytest.mark.parametrize("text", [FORMAT_1.read_text(), FORMAT_2], ids=["1", "2"])
def test_any_value_in_any_place_gives_a_remedy_or_a_plan_that_can_be_saved(value, text):
    for location in locations(json.loads(text)):
        for strict in (True, False):
            try:
                plan = decode_plan(Field(changed(location, value, text), strict=strict))
            except TieredError:
                continue
            assert decode_plan(Field(json.loads(encode_plan(plan)))) == plan
