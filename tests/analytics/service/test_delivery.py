"""A real agent and a real worker, joined by oslo.messaging's in-memory driver."""

import json
import uuid
from dataclasses import replace

import oslo_messaging
import pytest

from analytics.service import Mode, Paging, Worker, rotate_key, savings_by_day, status
from analytics.store import read_state
from ceilometer_tiered._agent import service_link
from ceilometer_tiered.checks import check_plan
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.delivery import decode_seen, new_signing_key, public_key_of, seal
from tests.support.cli import output_of
from tests.support.node.agent import Agent, points, tiered_source
from tests.support.plans import assign, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

HOUR = 12  # ticks
METER = "memory.usage"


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
        return self.site.apply(make_plan(series))

    def start_agent(self, key=None, topic=None):
        options = (
            f"service_keys = {key or status(self.service)['service_key']}\n"
            f"topic = {topic or self.topic}\nstate_folder = {self.agent.folder}/state\n"
            "sync_interval = 3600"
        )
        self.agent.start(tiered_source(METER), options=options)
        self.agent.run()
        [wrapper] = [e.obj for e in self.agent.manager.extensions if e.name == "tiered.compute"]
        self.link = wrapper._poller._link
        self.agent.callback(self.link.close, 0)

    def wait_until_told(self, condition):
        wait_until(lambda: condition(self.link.current(self.agent.now.timestamp())), "a sync", 20)

    def polls_in_an_hour(self):
        self.agent.run()
        return len(self.agent.run(HOUR))


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    monkeypatch.setattr(service_link, "_MOST_JITTER", 0)
    monkeypatch.setattr("analytics.service._jobs.worker._PAUSE", 0.05)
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
    assert cloud.polls_in_an_hour() == 1

    cloud.service.plans.suspend()
    cloud.wait_until_told(lambda told: not told.plan)
    assert cloud.polls_in_an_hour() == HOUR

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
    cloud.agent.run()
    cloud.wait_until_told(lambda told: len(told.plan.series) == 2)

    assert cloud.polls_in_an_hour() == 2


def test_the_last_good_plan_outlasts_a_restart_until_its_lease_ends(cloud):
    start_with_plan(cloud)
    cloud.agent.stop()

    cloud.start_agent(topic="nobody-listens")

    assert cloud.polls_in_an_hour() == 1
    cloud.agent.run(3 * HOUR)
    assert cloud.polls_in_an_hour() == HOUR


def test_doctor_judges_the_plan_that_the_service_gave(cloud):
    start_with_plan(cloud)
    cloud.agent.stop()
    now = cloud.agent.now.timestamp()

    plan, findings = check_plan(cloud.agent.conf, now)

    assert (len(plan.series), findings) == (1, [])
    assert "expired" in check_plan(cloud.agent.conf, now + 86_400)[1][0].what


def test_a_plan_on_disk_that_was_edited_is_not_used(cloud, caplog):
    start_with_plan(cloud)
    cloud.agent.stop()
    content = cloud.agent.folder / "state/tiered.compute.content.json"
    content.write_text(content.read_text().replace("3600", "7200"))

    cloud.start_agent(topic="nobody-listens")

    assert cloud.polls_in_an_hour() == HOUR
    assert "not what was signed" in caplog.text


def test_a_plan_signed_with_another_key_is_refused(cloud, caplog):
    cloud.apply()
    cloud.start_agent(key=public_key_of(new_signing_key()))

    wait_until(lambda: "signature matches no key" in caplog.text, "the refusal", 20)

    assert cloud.polls_in_an_hour() == HOUR


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"nonce": "old"}, "answers another request"),
        ({"agent": "node-2"}, "is for the agent node-2"),
    ],
)
def test_an_answer_to_another_request_or_agent_is_refused(cloud, change, cause):
    start_with_plan(cloud)
    answer = cloud.service.agents.sync(replace(cloud.link._request, **{"nonce": "new"} | change))

    with pytest.raises(Exception, match=cause):
        cloud.link._keeper.accept(json.loads(json.dumps(answer)), "new")


def test_drift_is_reported_and_comes_back_as_an_override(cloud):
    cloud.site.set("agents", lease=86_400)
    start_with_plan(cloud)
    for tick in range(20 * HOUR):
        cloud.vm.memory = 100 * (tick % 5)
        cloud.agent.run()

    cloud.wait_until_told(lambda told: told.overrides)

    assert status(cloud.service)["drifting"] == 1


def test_the_service_learns_which_ticks_were_polled_and_what_was_saved(cloud):
    start_with_plan(cloud)
    cloud.agent.run(2 * HOUR + 3)
    sent = len(cloud.agent.sent)
    cloud.agent.stop()

    records = list(cloud.service.agents.poll_records(0))
    [agent] = cloud.service.agents.page(Paging()).items

    assert [len(record.times) for record in records] == [12, 12, 4]
    assert (
        sum(record.polled[SeriesKey(cloud.vm.id, METER)].bit_count() for record in records) == sent
    )
    assert (agent["name"], agent["plan"], agent["up_to_date"]) == ("node-1/tiered.compute", 1, True)
    assert (agent["stock"]["polls"], agent["tiered"]["polls"]) == (28, sent)


@pytest.mark.parametrize("looks", [False, True])
def test_shadow_and_live_are_switched_with_no_restart_and_no_point_lost(cloud, looks):
    if looks:
        cloud.agent.allow_looks()
    cloud.service.modes.set(Mode.SHADOW, ["*"], [], "admin")
    start_with_plan(cloud)
    assert cloud.polls_in_an_hour() == HOUR
    assert cloud.agent.report()["shadow"]
    assert cloud.agent.report()["tiered"]["messages"] < 4

    cloud.service.modes.set(Mode.LIVE, ["node-1"], [], "admin")
    cloud.wait_until_told(lambda told: not told.shadow)
    assert cloud.polls_in_an_hour() == 1
    assert (cloud.agent.report()["shadow"], cloud.agent.report()["stock"]["polls"]) == (False, 13)

    cloud.service.modes.set(Mode.SHADOW, ["node-*"], [], "admin")
    cloud.wait_until_told(lambda told: told.shadow)
    assert cloud.polls_in_an_hour() == HOUR
    times = [time for time, _ in points(cloud.agent.published(), METER)]
    assert times == [300 * tick for tick in range(1 + 3 * 13)]
    days = savings_by_day(cloud.service.context, Paging()).items
    assert [(day["mode"], day["samples_saved"] > 0.7) for day in days] == [
        ("live", True),
        ("shadow", True),
    ]


def test_a_rotated_key_is_followed_and_the_old_one_is_trusted_no_more(cloud, caplog):
    start_with_plan(cloud)
    first = status(cloud.service)["service_key"]
    with cloud.service.context.database.reading() as connection:
        stolen = read_state(connection).signing_key
    wait_until(lambda: cloud.service.agents.page(Paging()).items[0]["up_to_date"], "its report")
    for _ in range(2):
        key = rotate_key(cloud.service.context, "admin")["service_key"]
    wait_until(lambda: cloud.link._keeper.keys == [key], "the new key")
    assert cloud.polls_in_an_hour() == 1
    cloud.agent.stop()

    cloud.start_agent(key=first, topic="nobody-listens")

    assert cloud.polls_in_an_hour() == 1
    assert "refused" not in caplog.text
    with pytest.raises(Exception, match="matches no key"):
        cloud.link._keeper.accept(
            seal(replace(cloud.link._keeper.grant.lease, nonce="n"), None, stolen), "n"
        )


def test_an_agent_with_another_key_is_named_at_its_first_sync(cloud):
    cloud.start_agent(key=public_key_of(new_signing_key()))
    [problem] = wait_until(lambda: status(cloud.service)["problems"], "its report", 20)
    assert problem["what"].startswith("node-1/tiered.compute does not have this service's key")
    assert status(cloud.service)["service_key"] in problem["remedy"]


def test_the_emergency_stop_needs_no_service(cloud):
    start_with_plan(cloud)
    cloud.agent.stop()
    cloud.start_agent(topic="nobody-listens")
    config = ("--config-file", cloud.agent.folder / "ceilometer.conf")
    assert cloud.polls_in_an_hour() == 1

    output_of("agent", "suspend", *config)
    assert cloud.polls_in_an_hour() == HOUR
    output_of("agent", "resume", *config)
    assert cloud.polls_in_an_hour() == 1


def test_an_agent_reports_what_it_saw_and_when_that_was_sent(cloud):
    cloud.agent.allow_looks()
    start_with_plan(cloud)
    cloud.agent.run(3)
    cloud.vm.memory += 500
    [change] = cloud.agent.run(3)

    series, *samples = decode_seen(json.loads(json.dumps(cloud.link._request.seen)))

    at = change.get_iso_timestamp().timestamp()
    latest = series.readings[-4:]
    assert [each.value - change.volume for each in latest] == [-500, 0, 0, 0]
    assert [each.sent for each in latest] == [at, at, None, None]
    assert (samples[-1].meter, samples[-1].readings[0].time) == (METER, at)
