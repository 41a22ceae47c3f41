"""What the service makes of agents' reports. tests/live/test_operating.py breaks the real links."""

import json
import random
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from analytics.service.health.ledger import Arrivals
from analytics.service.health.probes import probe_bus, probe_gnocchi
from analytics.service.overview import checklist, status
from analytics.service.results import Paging
from analytics.service.rollout import Mode
from analytics.service.savings import savings_by_day
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, WEEK, format_time
from ceilometer_tiered.delivery.bus import USAGE_TOPIC
from ceilometer_tiered.delivery.states import (
    Fault,
    Feature,
    PipelineState,
    PublisherState,
    Witness,
    decode,
    decode_request,
)
from tests.support.service.api import small_plan
from tests.support.service.rest_server import fake  # noqa: F401
from tests.support.service.running import SINK, Host, report, work

LEDGER = f"notifier://?topic={USAGE_TOPIC}"
INTERVAL = 300


def problems(site):
    work(site)
    return [f"{each['link']}: {each['check']}" for each in status(site.service)["problems"]]


def words(site):
    return " ".join(status(site.service)["warnings"])


def live_through(site, host, intervals, deliver=True, **poll):
    """The problems after each minute. Both agents report every minute."""
    found = []
    for minute in range(5 * intervals):
        receipts = [] if minute % 5 else [host.poll(**poll)]
        report(site, *receipts * deliver)
        site.now += 60
        host.sync()
        found.append(problems(site))
    return found


def test_nothing_is_green_until_a_reading_is_confirmed(site):
    assert problems(site) == ["bus: broker", "polling: none"]
    receipt = (host := Host(site)).poll()
    assert problems(site) == ["notification: none"]
    report(site)
    assert (problems(site), status(site.service)["readings"]["state"]) == (
        ["readings: none"],
        "unknown",
    )

    report(site, receipt)

    assert (problems(site), status(site.service)["readings"]["state"]) == ([], "complete")
    [agent] = site.service.agents.page(Paging()).items
    assert (agent["name"], agent["state"]) == (host.name, "up to date")
    assert agent["readings"] == {
        **dict.fromkeys(("taken", "batched", "received"), 100),
        "lost_batches": 0,
        "sinks": {SINK: {"offered": 100, "taken": 100}},
        "newest": format_time(site.now),
    }


@pytest.mark.parametrize(
    ("fault", "named"),
    [({"deliver": False}, "readings: undelivered"), ({"taken": 99}, "readings: refused by a sink")],
)
def test_a_loss_is_named_within_an_interval_stays_named_and_clears_within_one(site, fault, named):
    host = Host(site)
    assert live_through(site, host, 2)[1:] == [[]] * 9

    assert live_through(site, host, 3, **fault)[3:] == [[named]] * 12
    assert (status(site.service)["readings"]["state"], host.name in words(site)) == ("faulty", True)

    assert live_through(site, host, 2)[3:] == [[]] * 7
    readings = status(site.service)["readings"]
    assert (readings["taken"], readings["lost_batches"]) == (700, 3 * ("deliver" in fault))
    assert readings["sinks"][SINK]["taken"] == (400 if "deliver" in fault else 697)


@pytest.mark.parametrize("seed", range(5))
def test_receipts_count_once_in_any_order_and_each_missing_one_is_counted(site, seed):
    draw, host = random.Random(seed), Host(site)
    receipts = [host.poll() for _ in range(20)]
    arrived = draw.sample(receipts, 14)
    arriving = draw.sample(arrived + arrived[:6], 20)
    for first in range(0, 20, 3):
        report(site, *arriving[first : first + 3], host=draw.choice("mn"))
    site.now += 120
    host.sync()

    shown = status(site.service)

    assert (shown["readings"]["received"], shown["readings"]["lost_batches"]) == (1400, 6)
    assert shown["saved"]["readings"] == 1400


def test_two_hosts_of_one_name_are_each_accounted_for(site):
    hosts = Host(site, run="one"), Host(site, run="other")
    report(site, hosts[0].poll())
    hosts[1].poll()
    site.now += 120
    for each in hosts[::-1]:
        each.sync()
    assert problems(site) == ["readings: undelivered"]


def test_an_agent_that_calls_but_no_longer_polls_or_falls_silent_is_named(site):
    report(site, (host := Host(site)).poll())
    site.now += 2 * INTERVAL
    for _ in range(2):
        host.sync()
        site.now += 30
    report(site)
    assert problems(site) == ["polling: stalled"]
    site.now += 2 * INTERVAL
    assert problems(site) == ["polling: silent", "notification: silent", "readings: none"]
    assert status(site.service)["readings"]["state"] == "faulty"


@pytest.mark.parametrize(
    ("state", "named", "said"),
    [
        ({"keys": ("another",)}, "polling: key", "--service-key"),
        ({"refusal": "it is for another"}, "polling: refusal", "it is for another"),
        ({"suspended": True}, "polling: suspended", "agent resume"),
        ({"watch": Feature("failed", "timed out")}, "polling: watch", "timed out"),
        ({"batches": Feature("failed", "none listens")}, "notification: unbatched", "none listens"),
        ({"batches": Feature("off")}, "polling: no sink", "nowhere"),
        ({"faults": (Fault("cpu is polled twice", "Mend it"),)}, "polling: node", "twice. Mend it"),
        ({"tick": 10**400}, "polling: report", "'tick' cannot be"),
    ],
)
def test_hosts_with_one_fault_are_named_together_and_still_get_their_plan(site, state, named, said):
    site.apply(small_plan())
    report(site, Host(site, "sound").poll())

    assert all(Host(site, name, **state).sync().plan for name in "ab")

    assert problems(site) == [named]
    assert "a/tiered.compute, b/tiered.compute" in words(site)
    assert said in words(site)


def test_a_site_that_only_exports_saves_nothing_and_is_said_to_be_unchecked(site):
    host = Host(site, batches=Feature("off"), exports=True)
    host.counts.update(ticks=9, readings=900)
    host.sync()
    assert problems(site) == []
    shown = status(site.service)
    assert (shown["readings"]["state"], shown["saved"]["bytes"]) == ("exported", None)


def test_an_agent_of_the_release_before_finds_no_plan_and_is_named(site):
    site.apply(small_plan())
    request = json.loads(Path(__file__).parents[2].joinpath("release/0.2.0/sync.json").read_text())

    answer = site.service.agents.sync(decode_request(request | {"owners": ["vm"], "records": []}))

    # That release reads `plan`, `overrides`, `unplanned` and `shadow`, and without them is stock.
    assert json.loads(answer["content"]).keys() == {"packed"}
    assert "polling: outdated" in problems(site)
    assert site.service.agents.page(Paging()).items[0]["state"] == "outdated"


def test_a_notification_agent_is_named_for_its_publishers_and_its_silence(site):
    report(site, (host := Host(site)).poll())
    lost = PublisherState("usage", "http://", loaded=False)
    failing = PublisherState("meters", "test://", fault="a worker runs without the add-on")
    report(site, host="m", publishers=[lost, failing])
    assert problems(site) == ["notification: publisher", "add-on: publisher"]

    site.now += 126
    report(site, host.poll())
    assert problems(site) == ["notification: silent"]
    assert status(site.service)["readings"]["state"] == "complete"
    site.service.agents.forget("m/notification")
    assert problems(site) == []
    with pytest.raises(TieredError, match="over 1,000 entries"):
        decode(PipelineState, asdict(PipelineState("n", "1", 0, 60)) | {"faults": [{}] * 1001})


def test_the_checklist_has_no_step_done_that_status_finds_fault_with(site):
    report(site, Host(site).poll())
    probe_bus(site.service.context, reach_broker=lambda: 1 / 0)
    assert problems(site) == ["bus: broker"]
    steps = {each["name"]: each["done"] for each in checklist(site.service, status(site.service))}
    assert steps == {"message bus": False, "worker": True, "agents": True, "plan": False}
    probe_bus(site.service.context, reach_broker=lambda: None)
    assert problems(site) == []


def test_gnocchi_is_asked_for_a_reading_that_it_has_had_the_time_to_store(site, fake):  # noqa: F811
    site.service.context.session = lambda: fake.session
    policy = {"aggregation_methods": ["mean"], "definition": [{"granularity": "1 day, 0:00:00"}]}
    fake.routes["/v1/search/resource/generic"] = [{"metrics": {"cpu": "m"}}]
    fake.routes["/v1/metric/m"] = {"id": "m", "archive_policy": policy}
    fake.routes["/v1/metric/m/measures"] = []
    host = Host(site)

    def after(seconds):
        site.now += seconds
        witness = Witness("vm", "cpu", format_time(site.now))
        report(site, host.poll(), publishers=["gnocchi://"], witness=witness)
        probe_gnocchi(site.service.context)
        return problems(site)

    assert (after(0), after(119), after(1)) == ([], [], ["gnocchi: unstored"])
    fake.routes["/v1/metric/m/measures"] = [[format_time(site.now), DAY, 1]]
    assert (after(1), status(site.service)["add_on"]) == ([], False)
    fake.routes["/v1/tiered"] = {"metricd": False, "damaged": []}
    assert (after(1), status(site.service)["add_on"]) == (["add-on: metricd"], True)
    fake.routes["/v1/search/resource/generic"] = [{"metrics": {}}]
    assert "gnocchi: unstored" in after(1)


def test_the_newest_rule_that_fits_a_host_wins(site):
    site.set("agents", first_mode="shadow")
    groups_of = {"a1": (), "a2": ("gpu",), "b1": ("gpu",)}
    hosts = {name: Host(site, name, groups=each) for name, each in groups_of.items()}

    def live_after(mode, names=(), groups=()):
        site.service.modes.set(mode, names, groups, "admin")
        return [name for name, each in hosts.items() if not each.sync().shadow]

    assert live_after(Mode.LIVE, ["a*"]) == ["a1", "a2"]
    assert live_after(Mode.SHADOW, groups=["gpu"]) == ["a1"]
    assert live_after(Mode.LIVE, ["a*"]) == ["a1", "a2"]
    assert live_after(Mode.LIVE, ["*"]) == list(hosts)
    assert site.service.modes.rules() == [{"by": "host", "glob": "*", "mode": "live"}]


def test_shadow_mode_and_protection_are_asked_for_only_once_detail_is_given_up(site):
    site.set("profiles", absent=["billing"])
    alarms = site.add_source("aodh", "alarms")
    answer, alarms.answer = alarms.answer, None
    site.sync()
    site.apply(small_plan())
    report(site, (host := Host(site)).poll())
    shown = status(site.service)
    assert (problems(site), shown["verdict"], shown["shadow_agents"]) == ([], None, 0)

    host.state["skips_polls"] = True
    assert host.sync().shadow
    assert problems(site) == ["profiles: alarms", "profiles: source"]
    assert site.service.agents.page(Paging()).items[0]["state"] == "shadow"

    alarms.answer = answer
    site.sync()
    assert (host.sync().shadow, problems(site)) == (False, [])


def test_a_disabled_host_falls_silent_without_a_warning_unless_it_comes_back_enabled(site):
    Host(site).sync()
    report(site, host="a")
    for agents in (site.service.agents, site.service.notification_agents):
        agents.retire("a", site.now + 1)
    site.now += 601
    assert (status(site.service)["agents"], "silent" in words(site)) == (0, False)

    Host(site).sync()
    report(site, host="a", started=site.now)
    site.now += 601
    assert words(site).count(" silent") == 2


def test_what_is_charged_is_compared_with_what_is_sent_and_what_arrives(site):
    charged = Profile("billed", Selector(meter=("vcpus", "volume.size")), {"charged": True})
    site.add_source("files", profiles=(charged,))
    site.sync()
    host = Host(site)
    report(site, host.poll(), publishers=[PublisherState("usage", LEDGER, (("vcpus",),))])
    assert problems(site) == ["ledger: unread"]
    site.set("ledger", transport_url="fake://")
    assert problems(site) == ["ledger: unsent"]
    assert "not sent to the ledger: volume.size" in words(site)

    site.now += 606
    report(site, host.poll(), publishers=[LEDGER])
    assert problems(site) == ["ledger: late"]
    assert "no longer reach it: vcpus" in words(site)
    arrivals = Arrivals(site.service.context)
    arrivals.note([{"payload": [{"counter_name": "vcpus"}, {"counter_name": []}, 7]}, None])
    arrivals.save()
    assert problems(site) == []


def test_a_saving_counts_once_it_has_arrived_over_all_hosts_and_outlasts_them(site):
    canary, others = Host(site), [Host(site, name) for name in "bc"]
    receipt = canary.poll()
    assert status(site.service)["saved"]["bytes"] is None
    report(site, receipt)
    canary.sync()
    assert status(site.service)["saved"]["bytes"] == 0.98
    for each in others:
        each.state["batches"] = Feature("failed", "none listens")
        each.poll(batches=0, batched=0, bytes=100_000, messages=20)
    shown = status(site.service)
    assert (shown["saving_hosts"], shown["hosts"]) == (1, 3)

    site.service.agents.forget(canary.name)

    [day] = savings_by_day(site.service.context, Paging()).items
    assert status(site.service)["saved"] == shown["saved"]
    assert day["bytes_saved"] == shown["saved"]["bytes"] == pytest.approx(0.98 / 3)


def test_shadow_mode_is_kept_by_day_across_restarts_and_ends_in_a_verdict(site):
    site.set("agents", first_mode="shadow")
    site.apply(small_plan())

    def tries(host, samples, reads, wrong=0):
        counts = {"shadow_samples": samples, "shadow_reads": reads, "shadow_wrong": wrong}
        counts |= {"shadow_sums": samples // 10, "shadow_wrong_sums": 10 * wrong}
        report(site, host.poll(shadow_stored=reads, **counts))
        host.sync()
        work(site)
        return status(site.service)["verdict"]

    tries(Host(site, skips_polls=True), 600, 100)
    host = Host(site, run="another", skips_polls=True)
    assert tries(host, 400, 100, wrong=1)["obstacles"] == [
        "schedules are weekly, and shadow mode has run for under an hour"
    ]
    site.now += WEEK
    verdict = tries(host, 1000, 100, wrong=1)

    days = savings_by_day(site.service.context, Paging()).items
    assert [(day["day"], day["polls_saved"]) for day in days if day["mode"] == "shadow"] == [
        ("2024-01-08", 0.9),
        ("2024-01-01", 0.8),
    ]
    assert (verdict["ready"], verdict["polls_saved"], verdict["wrong"]) == (True, 0.85, 0.001)
    assert verdict["wrong_sums"] == 0.1
    assert "wrong more often" in tries(host, 100, 10, wrong=50)["obstacles"][-1]


def test_the_status_says_why_no_faster_readings_are_taken(site):
    none = Feature("unavailable", "no sink can hold them")
    for name, fast in zip("abc", (Feature(), none, replace(none)), strict=True):
        Host(site, name, fast=fast).sync()
    assert status(site.service)["fast"] == {
        "agents": 1,
        "why_not": [{"reason": "no sink can hold them", "agents": 2}],
    }
