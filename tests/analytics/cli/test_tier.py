from tests.support.cli import error_of, json_of, output_of
from tests.support.plan_files import write_plan


def test_the_list_has_each_tier_and_the_series_with_none(tmp_path):
    rows = json_of("tier", "list", *write_plan(tmp_path))
    assert [each["series"] for each in rows] == [25, 1, 1]
    assert [each["tier"] for each in rows[:2]] == ["quiet", "nightly"]


def test_a_tier_says_how_often_it_is_polled_when_and_how_it_is_stored(tmp_path):
    shown = json_of("tier", "show", "nightly", *write_plan(tmp_path))
    assert shown["polled"].startswith("At every default interval, and at every tick while")
    assert shown["when"].startswith("Always in its windows: daily 01:00-03:00.")
    assert shown["stored"].startswith("Aggregated: ")
    assert (shown["time_zone"], shown["members"]) == ("Europe/Amsterdam", ["cpu on backup"])


def test_only_the_table_abridges_a_long_list(tmp_path):
    command = ("tier", "show", "quiet", *write_plan(tmp_path))
    assert "and 5 more" in output_of(*command)
    assert len(json_of(*command)["members"]) == 25


def test_a_misspelt_tier_gets_a_suggestion(tmp_path):
    error = error_of("tier", "show", "nihgtly", *write_plan(tmp_path))
    assert "no tier named 'nihgtly'" in error
    assert "nightly" in error


def test_a_missing_plan_is_named(tmp_path):
    assert "absent.json: cannot be read" in error_of(
        "tier", "list", "--plan", tmp_path / "absent.json"
    )
