"""What a release wrote opens whole, and gives the answers that it gave then."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from ceilometer_tiered.core.plan import encode_override, encode_plan, encode_series
from ceilometer_tiered.delivery.lease_store import LeaseStore
from ceilometer_tiered.files import load_plan
from tests.release import internals, questions
from tests.release.comparing import losses
from tests.release.questions import read

pytestmark = pytest.mark.usefixtures("pinned")


def lost(name, today):
    return list(losses(read(f"answers/{name}.json"), today))


def lost_of(stored, plan):
    """Of a plan, all that is still obeyed. A series' own daily profile is now its tier's."""
    head = json.loads(encode_plan(plan))
    series = [encode_series(*each) for each in sorted(plan.series.items())]
    kept = {key: stored[key] for key in ("learned", "expires", "time_zone", "tick", "rulebook")}
    for part, keys in (
        ("tiers", ("name", "floor", "windows")),
        ("series", ("resource_id", "meter", "type", "sampling", "tier", "tolerance", "flags")),
    ):
        kept[part] = [{key: each[key] for key in keys if key in each} for each in stored[part]]
    return list(losses(kept, head | {"series": series}))


def test_a_plan_is_read_whole():
    assert lost_of(read("plan.json"), load_plan(Path("plan.json"))) == []


def test_files_pass_the_check_and_each_series_keeps_its_tier():
    questions.tierctl("check plan.json profiles.yaml policies.yaml preset.yaml")
    for series in read("plan.json")["series"]:
        explained = questions.json_of(f"explain {series['resource_id']} {series['meter']}")
        assert (explained["tier"], explained["tolerance"]) == (series["tier"], series["tolerance"])


def test_the_database_gives_the_same_answers():
    with questions.serving(internals, questions.load_sqlite()) as api:
        assert lost("database", questions.of_database(api)) == []


def test_no_host_gives_up_detail_until_it_is_asked_again():
    with questions.serving(internals, questions.load_sqlite()) as api:
        modes = api.client.get("/v1/modes").json["items"]
    assert modes == [{"by": "host", "glob": "*", "mode": "shadow"}]


def test_a_backup_gives_the_same_usage():
    with questions.serving(internals, questions.SQLITE) as api:
        assert lost("backup", questions.of_backup(api)) == []


def test_learning_goes_on_from_the_stored_plan_and_obeys_the_same_files():
    questions.write_history()
    questions.tierctl(f"learn {questions.LEARNING} -o new.json")
    assert read("new.json")["rulebook"]["mapping"] == read("plan.json")["rulebook"]["mapping"]
    assert read("new.json")["time_zone"] == read("plan.json")["time_zone"]
    with questions.serving(internals, questions.load_sqlite()) as api:
        result = questions.json_of("reclassify --meter cpu --apply")
        assert (result["applied"], api.client.get("/v1/status").json["plan"]) == (True, 3)


def test_the_lease_on_an_agents_disk_is_verified_and_read_whole():
    key = Path("service.key").read_text().strip()
    conf = SimpleNamespace(
        host="node-1", tiered=SimpleNamespace(service_keys=[key], state_folder=".")
    )
    grant = LeaseStore(conf, "tiered.compute").grant
    lease = json.loads(read("tiered.compute.lease.json")["lease"])
    stored = read("tiered.compute.content.json")
    overrides = list(map(encode_override, grant.effective_plan.overrides))
    assert {name: getattr(grant.lease, name) for name in lease} == lease
    assert lost_of(stored["plan"], grant.effective_plan.plan) == []
    assert list(losses(stored["overrides"], overrides)) == []
    assert grant.effective_plan.shadow
