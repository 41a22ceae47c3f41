from ceilometer_tiered.files import save_plan
from tests.support.cli import error_of, invoke, json_of
from tests.support.plan_files import write_plan
from tests.support.plans import assign_stock, make_plan

# 01:31 in Amsterdam.
AT = ("--at", "2024-01-15T00:31:00Z")


def test_a_tiered_series_has_its_reason_rules_and_next_poll(tmp_path):
    told = json_of("explain", "backup", "cpu", *write_plan(tmp_path), *AT)
    assert told.pop("source") == str(tmp_path / "plan.json")
    assert told.pop("risk")
    assert told == {
        "resource_id": "backup",
        "meter": "cpu",
        "tier": "nightly",
        "reason": "busy at night",
        "type": "cumulative",
        "profiles": [],
        "flags": [],
        "sampling": "tiered",
        "tolerance": 9,
        "polled": "at least every 5 min, and every 1 min in its tier's windows or near a spike",
        "stored": "aggregated: it rises in whole steps of 2700",
        "next_poll": "2024-01-15T00:32:00Z",
        "next_poll_cause": "schedule",
    }


def test_with_no_shorter_tick_it_is_polled_at_its_default_interval(tmp_path):
    told = json_of("explain", "backup", "cpu", *write_plan(tmp_path), *AT, "--tick", 300)
    assert (told["polled"], told["next_poll"]) == ("every 5 min", "2024-01-15T00:35:00Z")


def test_a_series_outside_the_plan_has_its_like_named_and_an_unknown_one_has_no_poll(tmp_path):
    outcome = invoke("explain", "backup", "cpu_util", *write_plan(tmp_path), *AT)
    assert "it has cpu on backup" in outcome.stderr
    assert json_of("explain", "nobody", "cpu", *write_plan(tmp_path), *AT)["next_poll"] is None


def test_an_instance_stands_for_its_one_disk(tmp_path):
    vm, meter = "0a1b2c3d-0000-4000-8000-00000000002a", "disk.device.read.bytes"
    command = ("explain", vm, meter, "--plan", tmp_path / "plan.json")
    save_plan(make_plan(disk := assign_stock(f"{vm}-vda", meter)), tmp_path / "plan.json")
    assert json_of(*command)["tier"] == "quiet"
    save_plan(make_plan(disk | assign_stock(f"{vm}-vdb", meter)), tmp_path / "plan.json")
    assert f"2 of its devices have {meter}: {vm}-vda, {vm}-vdb" in error_of(*command)


def test_an_expired_plan_is_explained_with_a_warning(tmp_path):
    outcome = invoke("explain", "backup", "cpu", *write_plan(tmp_path, expires=86400), *AT)
    assert outcome.stderr.startswith("warning: the plan expired at 1970-01-02T00:00:00Z")
    assert "busy at night" in outcome.stdout
