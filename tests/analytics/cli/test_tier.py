from tests.support.cli import error_of, json_of, output_of
from tests.support.plan_files import write_plan


def test_the_list_has_each_tier_and_each_reason_for_full_sampling(tmp_path):
    assert output_of("tier", "list", *write_plan(tmp_path), "-f", "csv").splitlines() == [
        '"tier","series","polls","fast_hours_a_week","floor"',
        '"quiet",25,0.083,0.0,3600',
        '"nightly",1,0.16,14.0,3600',
        '"(full sampling: too short)",1,1.0,168.0,300',
    ]


def test_a_tier_is_shown_with_its_windows_and_members(tmp_path):
    assert json_of("tier", "show", "nightly", *write_plan(tmp_path)) == {
        "tier": "nightly",
        "series": 1,
        "polls": 0.16,
        "fast_hours_a_week": 14,
        "floor": 3600,
        "time_zone": "Europe/Amsterdam",
        "windows": ["daily 01:00-03:00 every 5 min"],
        "members": ["cpu on backup"],
    }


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
