from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.polling_file import disable_polling, enable_polling
from tests.support.node.folder import POLLING, tiered

PATH = Path("polling.yaml")
ENABLED = """\
---
sources:
    - name: tiered
      interval: 60  # The tick. 'tierctl disable' undoes this source.
      meters: ["tiered.*"]
      tiered:
        # What the dashboards show.
        - name: some_pollsters
          interval: 300
          meters:
            - cpu  # in nanoseconds
            - memory.usage
"""
A = "{name: a, interval: 300, meters: [cpu]}"
B = "{name: b, interval: 600, meters: ['*', '!cpu']}"
COORDINATED = "{name: c, interval: 60, meters: [x], group_id_coordination_expression: '1'}"
FORMS = {
    "CRLF": POLLING.replace("\n", "\r\n"),
    "CR": POLLING.replace("\n", "\r"),
    "mixed line ends": POLLING.replace("\n", "\r\n", 3),
    "byte order mark": "\ufeff" + POLLING.removeprefix("---\n"),
    "no last newline": POLLING.rstrip(),
    "blank lines and spaces": POLLING.replace("\n", "  \n\n \n"),
    "end mark": POLLING + "...\n",
    "accents": POLLING.replace("dashboards", "écrans 📈"),
    "no indent": f"sources:\n- {A}\n\n# The rest.\n- {B}\n# Last words.\nother: 1\n",
    "dash alone": "sources:\n  -\n    name: a\n    interval: '300'\n    meters: ['*']\n",
    "flow": f"sources: [{A}, # first\n  {B},\n]\n",
    "JSON": '{"sources": [{"name": "a", "interval": 300, "meters": ["cpu"]}]}',
    "anchors": f"x: &x {A}\nsources: &s\n- *x\n- &y\n  <<: *x\n  name: b\n- {{<<: *y, name: c}}\n",
    "aliased list": f"x: &x\n- {A}\nsources: *x\n",
    "block scalar": "sources:\n- interval: 300\n  meters: [cpu]\n  name: |\n    a\n    # b\n\n",
    "discovery": "sources:\n- {name: a, interval: 9, meters: [x], discovery: [d], resources: [r]}",
    "repeated key": "sources:\n- {name: a, interval: 5, interval: 300, meters: [cpu]}\n",
}


def sources(text):
    return yaml.safe_load(text)["sources"]


def test_sources_move_under_a_tiered_one_with_their_comments():
    assert enable_polling(PATH, POLLING) == ENABLED


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_any_form_is_wrapped_once_and_comes_back_exactly(text):
    enabled = enable_polling(PATH, text)

    [source] = sources(enabled)
    assert (source["meters"], source["tiered"]) == (["tiered.*"], sources(text))
    assert enable_polling(PATH, enabled) == enabled
    assert disable_polling(PATH, enabled) == text


@given(
    st.lists(st.sampled_from([A, B, COORDINATED]), max_size=3),
    st.integers(0, 4),
    st.lists(
        st.tuples(st.integers(0, 9), st.integers(0, 9), st.sampled_from(["", "#", "#   - x"]))
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_comments_and_blank_lines_anywhere_come_back_exactly(others, indent, fillers, newline):
    block = ["- name: z", "  interval: 900", "  meters:", "  - cpu"]
    lines = ["sources:", *(" " * indent + each for each in [*(f"- {o}" for o in others), *block])]
    for place, margin, filler in fillers:
        lines.insert(place, " " * margin + filler)
    text = newline.join(lines)

    assert disable_polling(PATH, enable_polling(PATH, text)) == text


def test_new_lines_end_as_the_files_own_do():
    assert enable_polling(PATH, FORMS["CRLF"]) == ENABLED.replace("\n", "\r\n")


def test_a_meter_that_is_commented_out_still_works_when_it_is_put_back():
    enabled = enable_polling(PATH, POLLING + "#        - vcpus\n")
    [source] = sources(enabled.replace("#        - vcpus", "        - vcpus"))
    assert source["tiered"][0]["meters"] == ["cpu", "memory.usage", "vcpus"]


def test_a_source_that_cannot_be_wrapped_stays_where_it_is():
    enabled = enable_polling(PATH, f"sources:\n- {A}\n- {COORDINATED}\n- {B}\n")

    found = [(each["name"], each["interval"]) for each in sources(enabled)]
    assert found == [("tiered", 60), ("c", 60), ("tiered_2", 60)]


@pytest.mark.parametrize(
    ("intervals", "tick"),
    [
        ([300], 60),
        ([120], 24),
        ([300, 120], 20),
        ([300, 3600], 60),
        ([600, 630], 30),
        ([3600], 720),
        ([10], 5),
        ([7], 7),
        ([2], 2),
    ],
)
def test_the_tick_is_about_a_fifth_of_the_shortest_interval_and_divides_each(intervals, tick):
    text = "sources:\n" + "".join(f"- {A.replace('300', str(each))}\n" for each in intervals)
    assert sources(enable_polling(PATH, text))[0]["interval"] == tick


def test_enabling_again_sets_a_new_tick_and_takes_in_a_new_source():
    again = enable_polling(PATH, enable_polling(PATH, ENABLED, tick=60) + f"    - {B}\n")

    [source] = sources(again)
    assert source["interval"] == 60
    assert [each["name"] for each in source["tiered"]] == ["some_pollsters", "b"]


def test_disabling_keeps_what_the_admin_changed_since():
    edited = (
        ENABLED.replace("- memory.usage", "- vcpus").replace('.*"]', '.*"]  # ticket 7')
        + f"    - {B}\n"
    )
    assert disable_polling(PATH, edited) == (
        POLLING.replace("- memory.usage", "- vcpus").replace("sources:", "sources:\n    # ticket 7")
        + f"    - {B}\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        tiered(f"[{A}, {B}]"),
        tiered(f"[ # kept\n    {A}, # kept too\n    {B},\n  ]"),
        f"sources:\n- tiered:\n  - {A}\n  - {B}\n  name: t\n  interval: 60\n  meters: [tiered.*]",
        f"sources: [{{tiered: [{A}, {B},], # kept\n name: t, interval: 1, meters: [tiered.*]}},]",
    ],
)
def test_a_tiered_source_written_by_hand_is_taken_out_too(text):
    disabled = disable_polling(PATH, text)
    assert sources(disabled) == yaml.safe_load(f"[{A}, {B}]")
    assert disabled.count("# kept") == text.count("# kept")


@pytest.mark.parametrize(
    ("text", "tick", "said"),
    [
        (POLLING, 7, "300 s, is not a multiple of a 7 s tick. Give a --tick that divides 300"),
        ("", None, "Ceilometer would refuse this file"),
        ("sources: []", None, "no source can be wrapped"),
        ("sources:\n\t- a", None, "polling.yaml:2: Ceilometer cannot read this YAML"),
        ("sources: [{name: a, meters: [cpu]}]", None, "source number 1: Missing interval"),
        ("sources: [{name: a, interval: 1, meters: cpu}]", None, "meters that are not a list"),
        ("sources: [{name: a, interval: 1, meters: [x], sinks: [s]}]", None, "Remove 'sinks' from"),
        (tiered("[{meter: [cpu]}]"), None, "source 'tiered' is malformed: unknown key 'meter'"),
    ],
)
def test_enabling_refuses_with_the_cause(text, tick, said):
    with pytest.raises(TieredError) as refusal:
        enable_polling(PATH, text, tick)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (tiered("[]"), "has no list under 'tiered'"),
        (tiered().replace("'tiered.*'", "'tiered.*', vcpus"), "also polls vcpus"),
        (tiered("[{name: a, meters: [cpu]}]"), "Missing interval value"),
        (tiered("[{name: a, interval: *t, meters: [x]}]", "&t 60"), "cannot be edited safely"),
    ],
)
def test_disabling_refuses_what_would_lose_a_meter(text, said):
    with pytest.raises(TieredError, match=said):
        disable_polling(PATH, text)
