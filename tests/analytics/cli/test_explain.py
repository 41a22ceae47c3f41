from tests.support.cli import invoke, json_of
from tests.support.plan_files import write_plan

# 01:31 in Amsterdam.
AT = ("--at", "2024-01-15T00:31:00Z")


def test_a_tiered_series_has_its_reason_rules_and_next_poll(tmp_path):
    told = json_of("explain", "backup", "cpu", *write_plan(tmp_path), *AT)
    assert told.pop("next_poll_cause") in ("schedule", "floor")
    assert told.pop("source") == str(tmp_path / "plan.json")
    assert told == {
        "watch": {"tolerance": 9, "estimated": True, "keep_alive": 3600},
        "resource_id": "backup",
        "meter": "cpu",
        "tier": "nightly",
        "reason": "busy at night",
        "type": "cumulative",
        "profiles": [],
        "flags": [],
        "sampling": "tiered",
        "storage": "on change: when it moves by more than 9 a second, and at least every 1 h",
        "tolerance": 9,
        "floor": 3600,
        "time_zone": "Europe/Amsterdam",
        "windows": ["daily 01:00-03:00 every 5 min"],
        "next_poll": "2024-01-15T00:35:00Z",
        "risk": [
            "1 in 59,875, where 1 in 251 earns a poll",
            "1 in 59,875 for a series that never moves",
        ],
    }


def test_full_sampling_keeps_its_interval_under_a_shorter_tick(tmp_path):
    told = json_of("explain", "new", "cpu", *write_plan(tmp_path), *AT, "--tick", 60)
    assert (told["tier"], told["reason"]) == (None, "too short: 1 d of history")
    assert (told["next_poll"], told["next_poll_cause"]) == ("2024-01-15T00:35:00Z", "full sampling")


def test_a_series_outside_the_plan_is_at_full_sampling_and_its_like_are_named(tmp_path):
    told = json_of("explain", "backup", "cpu_util", *write_plan(tmp_path), *AT)
    assert told["reason"].endswith("at full sampling; the plan does have cpu on backup")
    assert told["next_poll"] == "2024-01-15T00:35:00Z"


def test_an_expired_plan_is_explained_with_a_warning(tmp_path):
    outcome = invoke("explain", "backup", "cpu", *write_plan(tmp_path, expires=86400), *AT)
    assert outcome.stderr.startswith("warning: the plan expired at 1970-01-02T00:00:00Z")
    assert "busy at night" in outcome.stdout
