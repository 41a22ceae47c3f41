"""A real agent and a real worker, joined by oslo.messaging's in-memory driver."""

import json
import uuid
from collections import Counter
from dataclasses import replace

import oslo_messaging
import pytest

from analytics.service.jobs.worker import Worker
from analytics.service.overview import status
from analytics.service.results import Paging
from analytics.service.rollout import Mode, rotate_key
from analytics.store.database import read_state
from ceilometer_tiered.agent import service_link
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.delivery.envelope import new_signing_key, public_key_of, seal
from ceilometer_tiered.delivery.states import SyncRequest
from tests.support.cli import output_of
from tests.support.node.agent import Agent, tiered_source
from tests.support.plans import assign, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

HOUR = 30  # ticks
STOCK = 6  # polls in an hour
METER = "memory.usage"
# The floor, and at first one for the risk of a series that it has not seen.
FEW = 2
FAST = "tiered://?fast=true&to=test://"


class Cloud:
    def __init__(self, agent, site):
        self.agent, self.site, self.service = agent, site, site.service
        self.vm = agent.hypervisor.boot()
        self.topic = uuid.uuid4().hex
        site.set("agents", topic=self.topic)
        site.set("learning", interval=0)

    def apply(self, *vms):
        series = {
            SeriesKey(vm.id, METER): assign(flags=("independent",)) for vm in vms or [self.vm]
        }
        return self.site.apply(make_plan(series, tick=600))

    def start_agent(self, key=None, topic=None, more="skip_polls = true"):
        options = (
            f"service_keys = {key or status(self.service)['service_key']}\n"
            f"topic = {topic or self.topic}\nstate_folder = {self.agent.folder}/state\n"
            f"sync_interval = 3600\n{more}"
        )
        self.agent.start(
            tiered_source(METER, tick=120, interval=600), options=options, publisher=FAST
        )
        self.agent.run()
        [wrapper] = [e.obj for e in self.agent.manager.extensions if e.name == "tiered.compute"]
        self.link = wrapper._poller._link
        self.agent.callback(self.link.close, self.link._report, 0)

    def wait_until_told(self, condition):
        wait_until(lambda: condition(self.link.current(self.agent.now.timestamp())), "a sync", 20)

    def polls_in_an_hour(self):
        """Of stock's polls, those that were made."""
        self.agent.run(5)
        before = self.link._report.readings
        self.agent.run(HOUR)
        return self.link._report.readings - before


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    monkeypatch.setattr(service_link, "_MOST_JITTER", 0)
    monkeypatch.setattr("ceilometer_tiered.pipeline_report._PAUSE", 0.2)
    monkeypatch.setattr("analytics.service.jobs.worker._PAUSE", 0.05)
    with Agent(tmp_path) as agent:
        site = Site(f"sqlite:///{tmp_path}/tiered.db", clock=lambda: agent.now.timestamp())
        oslo_messaging.get_rpc_transport(site.conf, "fake://")
        site.conf.set_override("transport_url", "fake://")
        cloud = Cloud(agent, site)
        worker = Worker(site.service, [], serves_agents=True)
        worker.start()
        yield cloud
        worker.stop()


def start_with_plan(cloud):
    cloud.apply()
    cloud.start_agent()
    cloud.wait_until_told(lambda told: told.plan)


def test_an_agent_is_told_of_each_change_without_waiting_for_its_next_sync(cloud):
    start_with_plan(cloud)
    assert cloud.polls_in_an_hour() <= FEW

    cloud.service.plans.suspend()
    cloud.wait_until_told(lambda told: not told.plan)
    assert cloud.polls_in_an_hour() == STOCK

    cloud.service.plans.resume()
    cloud.service.overrides.pin(Selector(meter=(METER,)), "admin", interval=1200)
    cloud.wait_until_told(lambda told: told.overrides)
    assert cloud.polls_in_an_hour() == 3


def test_an_instance_that_migrates_here_gets_its_schedule(cloud):
    arriving = cloud.agent.hypervisor.boot()
    cloud.apply(cloud.vm, arriving)
    del cloud.agent.hypervisor.instances[arriving.id]
    cloud.start_agent()
    cloud.wait_until_told(lambda told: told.plan)

    cloud.agent.hypervisor.instances[arriving.id] = arriving
    cloud.agent.run(5)
    cloud.wait_until_told(lambda told: len(told.plan.series) == 2)

    assert cloud.polls_in_an_hour() <= 2 * FEW


def test_the_last_good_plan_outlasts_a_restart_until_its_lease_ends(cloud):
    start_with_plan(cloud)
    cloud.agent.stop()

    cloud.start_agent(topic="nobody-listens")

    assert cloud.polls_in_an_hour() <= FEW
    cloud.agent.run(3 * HOUR)
    assert cloud.polls_in_an_hour() == STOCK


def test_a_plan_on_disk_that_was_edited_is_not_used(cloud, caplog):
    start_with_plan(cloud)
    cloud.agent.stop()
    content = cloud.agent.folder / "state/tiered.compute.content.json"
    content.write_text(content.read_text().replace("}", " }"))

    cloud.start_agent(topic="nobody-listens")

    assert cloud.polls_in_an_hour() == STOCK
    assert "not what was signed" in caplog.text


def test_a_plan_signed_with_another_key_is_refused(cloud, caplog):
    cloud.apply()
    cloud.start_agent(key=public_key_of(new_signing_key()))

    wait_until(lambda: "signature matches no key" in caplog.text, "the refusal", 20)

    assert cloud.polls_in_an_hour() == STOCK


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"nonce": "old"}, "answers another request"),
        ({"agent": "node-2"}, "is for the agent node-2"),
    ],
)
def test_an_answer_to_another_request_or_agent_is_refused(cloud, change, cause):
    start_with_plan(cloud)
    request = SyncRequest("node-1/tiered.compute", "new")
    answer = cloud.service.agents.sync(replace(request, **change))

    with pytest.raises(Exception, match=cause):
        cloud.link._keeper.accept(json.loads(json.dumps(answer)), "new")


def test_the_service_learns_what_was_read_and_accounts_for_every_batch(cloud):
    cloud.apply()
    cloud.service.overrides.pin(Selector(meter=(METER,)), "admin", interval=120)
    cloud.start_agent(more="")
    cloud.wait_until_told(lambda told: told.overrides)
    cloud.agent.run(HOUR)
    cloud.agent.stop()

    def account():
        [agent] = cloud.service.agents.page(Paging()).items
        return agent["readings"]["received"] == agent["readings"]["taken"] and agent["readings"]

    assert wait_until(account, "every receipt", 20)["sinks"] == {
        "sink: test": {"offered": 7, "taken": 7}
    }
    causes = Counter(
        cause
        for records in cloud.service.agents.records.by_agent(0)
        for record in records
        for cause in record.causes_of(SeriesKey(cloud.vm.id, METER)).values()
    )
    assert causes == {"default interval": 6, "pin": 24}
    assert status(cloud.service)["notification_agents"][0]["publishers"] == ["test://"]


def test_shadow_mode_holds_back_only_the_skipping_and_needs_no_restart(cloud):
    cloud.service.modes.set(Mode.SHADOW, ["*"], [], "admin")
    cloud.apply()
    cloud.start_agent()
    cloud.wait_until_told(lambda told: told.plan)
    assert cloud.polls_in_an_hour() == STOCK

    cloud.service.modes.set(Mode.LIVE, ["node-1"], [], "admin")
    cloud.wait_until_told(lambda told: not told.shadow)
    assert cloud.polls_in_an_hour() <= FEW


def test_a_rotated_key_is_followed_and_the_old_one_is_trusted_no_more(cloud, caplog):
    start_with_plan(cloud)
    first = status(cloud.service)["service_key"]
    with cloud.service.context.database.reading() as connection:
        stolen = read_state(connection).signing_key
    wait_until(lambda: cloud.service.agents.page(Paging()).items[0]["up_to_date"], "its report")
    for _ in range(2):
        key = rotate_key(cloud.service.context, "admin")["service_key"]
    wait_until(lambda: cloud.link._keeper.keys == [key], "the new key")
    assert cloud.polls_in_an_hour() <= FEW
    cloud.agent.stop()

    cloud.start_agent(key=first, topic="nobody-listens")

    assert cloud.polls_in_an_hour() <= FEW
    assert "refused" not in caplog.text
    with pytest.raises(Exception, match="matches no key"):
        cloud.link._keeper.accept(
            seal(replace(cloud.link._keeper.grant.lease, nonce="n"), None, stolen), "n"
        )


def test_an_agent_with_another_key_is_named_at_its_first_sync(cloud):
    cloud.start_agent(key=public_key_of(new_signing_key()))
    wait_until(lambda: status(cloud.service)["agents"], "its report", 20)
    [problem] = [each for each in status(cloud.service)["problems"] if each["check"] == "key"]
    assert problem["what"].startswith("node-1/tiered.compute cannot take a plan without")
    assert status(cloud.service)["service_key"] in problem["remedy"]


def test_the_emergency_stop_needs_no_service(cloud):
    start_with_plan(cloud)
    cloud.agent.stop()
    cloud.start_agent(topic="nobody-listens")
    config = ("--config-file", cloud.agent.folder / "ceilometer.conf")
    assert cloud.polls_in_an_hour() <= FEW

    output_of("agent", "suspend", *config)
    assert cloud.polls_in_an_hour() == STOCK
    output_of("agent", "resume", *config)
    assert cloud.polls_in_an_hour() <= FEW
