import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.profile_sources.answer import (
    Answer,
    Charge,
    Correlation,
    Dependency,
    decode_answer,
    encode_answer,
)
from analytics.profile_sources.graph import dependents_of
from analytics.profile_sources.loading import open_sources, source_options
from analytics.profile_sources.source import literals
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Profile, Selector, matches_any
from tests.support.service.profile_sources import configured, flags_of, no_session, source

SHIPPED = ["aodh", "cloudkitty", "correlation", "files", "inventory", "metadata", "usage_classes"]


def test_sources_open_without_a_session_and_know_their_role_and_interval():
    opened = open_sources(configured(SHIPPED), no_session, ["critical"])
    assert {name: (each.role, each.interval) for name, each in opened.items()} == {
        "aodh": ("alarms", 60),
        "cloudkitty": ("billing", 600),
        "correlation": ("other", 3600),
        "files": ("other", 120),
        "inventory": ("other", 600),
        "metadata": ("other", 300),
        "usage_classes": ("billing", 600),
    }


def test_each_source_has_a_group_of_options():
    assert {f"profiles_{name}" for name in SHIPPED} < dict(source_options()).keys()


def test_a_misspelt_source_is_refused():
    with pytest.raises(TieredError, match=r"'aohd', which is not installed.*'aodh'"):
        open_sources(configured(["aohd"]), no_session, [])


def test_a_bad_option_is_refused_on_opening(monkeypatch):
    monkeypatch.setenv("OS_PROFILES_AODH__TIMEOUT", "soon")
    with pytest.raises(TieredError, match=r"\[profiles_aodh\] has a bad value"):
        open_sources(configured(["aodh"]), no_session, [])


@pytest.mark.parametrize("name", ["files", "inventory", "usage_classes", "correlation"])
def test_a_source_with_nothing_to_read_is_an_error_and_not_an_empty_answer(name):
    with pytest.raises(TieredError, match="is not set"):
        source(name).fetch()


def test_profile_files_are_read_afresh_and_an_emptied_one_is_an_error(tmp_path):
    path = tmp_path / "gold.yaml"
    path.write_text("profiles: [{name: db, match: {resource: vm1}, critical: true}]")
    files = source("files", paths=[str(path)])
    assert [profile.name for profile in files.fetch().profiles] == ["db (gold.yaml)"]
    assert "critical" in flags_of(files.fetch(), "vm1")
    path.write_text("")
    with pytest.raises(TieredError, match="is empty"):
        files.fetch()


def test_an_answer_survives_json():
    selector = Selector(("cpu",), ("p/a,b",), ("p",), {"user_metadata.role": ("db*",)})
    answer = Answer(
        (Profile("one", selector, {"critical": True, "independent": False}),),
        (Dependency("web", "db"),),
        (Correlation("bytes", "packets", Selector()),),
        (Charge(selector, "increase", "MB", Fraction(1, 3)), Charge(selector, "max")),
        ("a warning",),
    )
    stored = json.loads(json.dumps(encode_answer(answer)))
    assert stored == encode_answer(answer)
    assert decode_answer(stored) == answer


def test_dependents_are_found_at_any_remove_and_through_cycles():
    edges = [Dependency(*pair) for pair in ("ba", "cb", "bc", "dc", "ae")]
    assert dependents_of("a", edges) == {"b", "c", "d"}
    assert dependents_of("b", edges) == {"c", "d"}
    assert dependents_of("d", edges) == dependents_of("stranger", edges) == set()


@given(st.text("a*?[]!-/\\", min_size=1, max_size=5), st.text("ab*?[]!-/\\", max_size=5))
def test_a_literal_fits_its_text_and_no_other(text, other):
    globs = literals([text])
    assert matches_any(text, globs)
    assert matches_any(other, globs) == (other in (text, *globs))
