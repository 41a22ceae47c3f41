"""What a release wrote opens whole, and gives the answers that it gave then."""

import json
from pathlib import Path

import pytest

from ceilometer_tiered.core.plan import encode_override, encode_plan
from ceilometer_tiered.delivery import LeaseStore
from ceilometer_tiered.files import load_plan
from tests.release import internals, questions
from tests.release.comparing import losses
from tests.release.questions import read
from tests.support.node.agent import Agent, tiered_source

pytestmark = pytest.mark.usefixtures("pinned")


def lost(name, today):
    return list(losses(read(f"answers/{name}.json"), today))


def test_a_plan_is_read_whole():
    written_again = json.loads(encode_plan(load_plan(Path("plan.json"))))
    assert list(losses(read("plan.json"), written_again)) == []


def test_files_pass_the_check_and_a_plan_is_explained_as_it_was():
    assert lost("files", questions.of_files()) == []


def test_notes_restore_the_same_points():
    assert lost("notes", questions.of_notes()) == []


def test_the_database_gives_the_same_answers():
    with questions.serving(internals, questions.load_sqlite()) as api:
        assert lost("database", questions.of_database(api)) == []


def test_a_backup_gives_the_same_usage():
    with questions.serving(internals, questions.SQLITE) as api:
        assert lost("backup", questions.of_backup(api)) == []


def test_learning_obeys_the_same_files_and_keeps_its_keys():
    with questions.serving(internals, questions.load_sqlite()) as api:
        assert lost("learning", questions.of_learning(api)) == []


def test_the_agents_report_and_the_doctor_keep_their_keys():
    assert lost("node", questions.of_node(internals)) == []


def test_the_lease_on_an_agents_disk_is_verified_and_read_whole(tmp_path):
    key = Path("service.key").read_text().strip()
    with Agent(tmp_path) as agent:
        agent.start(tiered_source("cpu"), options=f"service_keys = {key}\nstate_folder = .")
        grant = LeaseStore(agent.conf, "tiered.compute").grant
    lease = json.loads(read("tiered.compute.lease.json")["lease"])
    content = {
        "plan": json.loads(encode_plan(grant.effective_plan.plan)),
        "overrides": list(map(encode_override, grant.effective_plan.overrides)),
    }
    assert {name: getattr(grant.lease, name) for name in lease} == lease
    assert list(losses(read("tiered.compute.content.json"), content)) == []
