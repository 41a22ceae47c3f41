"""The watch in Ceilometer's real polling agent, with a stand-in for libvirt."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.plan import WatchSettings
from ceilometer_tiered.core.policy import Profile, RuleSet, Selector
from ceilometer_tiered.core.schedule import Schedule
from ceilometer_tiered.files import load_mapping
from tests.support.node.agent import needs_pollster, points, tiered_source
from tests.support.plans import assign_stock, make_plan

HOUR = 12  # ticks
WRITES = "disk.device.write.bytes"
DELTA = "network.incoming.bytes.delta"
METERS = ("cpu", "memory.usage", WRITES)


def planned(vm, **options):
    options = {"own_tolerance": 10} | options
    return (
        assign_stock(vm.id, "cpu", "memory.usage", **options)
        | assign_stock(f"{vm.id}-vda", WRITES, **options)
        | assign_stock(vm.nic_id, DELTA, **options)
    )


def start(agent, plan=None, *meters, options="", **timing):
    if plan:
        agent.obey(plan)
    agent.allow_looks()
    agent.start(tiered_source(*meters or METERS, **timing), options=options)


def names(samples):
    return sorted(sample.name for sample in samples)


def rates(found):
    return [(b - a) / (u - t) for (t, a), (u, b) in pairwise(found)]


@pytest.fixture
def vm(agent):
    """A watched instance that has been quiet for three ticks."""
    vm = agent.hypervisor.boot()
    start(agent, make_plan(planned(vm)))
    agent.run(5)
    agent.hypervisor.calls.clear()
    return vm


def test_a_quiet_instance_costs_one_look_a_tick_and_a_sample_an_hour(agent, vm):
    assert names(agent.run(3 * HOUR)) == sorted(METERS * 3)
    assert agent.hypervisor.calls == {"look": 3 * HOUR}
    assert agent.report()["watch"] == {
        "state": "on",
        "reason": None,
        "series": 3,
        "unwatched_meters": [],
    }


def test_instances_are_found_again_when_one_changes_and_at_every_sixth_look(agent, vm):
    before = agent.hypervisor.discoveries
    agent.run(3 * HOUR)
    assert agent.hypervisor.discoveries - before == 6

    agent.run(2)
    vm.flavor = "large"
    fresh = [sample.resource_metadata.get("instance_type") for sample in agent.run()]
    assert fresh.count("large") == 3


def test_the_first_change_is_sent_at_its_tick(agent, vm):
    vm.memory += 10
    assert agent.run() == []
    vm.memory += 1
    assert points(agent.run(), "memory.usage") == [(1800, 523)]


def test_a_counters_change_brings_the_reading_before_it(agent, vm):
    vm.rates["cpu"] = 5000
    assert agent.run() == []
    assert names(agent.run()) == ["cpu"]
    assert rates(points(agent.published(), "cpu")) == [1000] * 5 + [5000]


def test_the_lesser_of_the_two_tolerances_holds(agent):
    small, large = agent.hypervisor.boot(), agent.hypervisor.boot()
    start(agent, make_plan(planned(small, own_tolerance=2) | planned(large, own_tolerance=50)))
    agent.run(3)
    small.memory += 3
    large.memory += 3
    assert [sample.resource_id for sample in agent.run()] == [small.id]
    large.memory += 8
    assert [sample.resource_id for sample in agent.run()] == [large.id]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tick", [300, 100])
def test_a_reader_is_within_the_tolerance_at_every_default_interval(agent, seed, tick):
    chance, vm = random.Random(seed), agent.hypervisor.boot()
    plan = make_plan(planned(vm, tier="nightly" if seed % 2 else "busy", keep_alive=7200))
    start(agent, plan, "cpu", "memory.usage", DELTA, tick=tick, interval=300)
    truth = {"cpu": [], "memory.usage": [], DELTA: []}
    for number in range(150 * 300 // tick + 1):
        if not number * tick % 300:
            for meter, value in zip(
                truth, (vm.counters["cpu"], vm.memory, vm.counters["network"]), strict=True
            ):
                truth[meter].append(value)
        wild = chance.random() < 0.03
        for name in vm.rates:
            vm.rates[name] = max(vm.rates[name] + chance.randint(-3, 3) * (40 if wild else 1), 0)
        agent.run()
        vm.memory += chance.uniform(-3, 3) * (40 if wild else 1)
    agent.stop()

    published = agent.published()
    shown = {meter: [value for _, value in points(published, meter)] for meter in truth}
    rises = [b - a for a, b in pairwise(truth[DELTA])]
    assert shown["memory.usage"] == pytest.approx(truth["memory.usage"], abs=10)
    assert [b - a for a, b in pairwise(shown["cpu"])] == pytest.approx(
        [b - a for a, b in pairwise(truth["cpu"])], abs=10 * 300 + 1
    )
    assert shown["cpu"][-1] == truth["cpu"][-1]
    assert shown[DELTA][1:] == pytest.approx(rises, abs=10 * 300 + 1)
    assert sum(shown[DELTA]) == sum(rises)
    assert len(agent.sent) < len(published) * (0.4 if tick == 300 else 1)


@pytest.mark.parametrize("ending", ["stopped", "deleted", "detached", "busy", "agent stops"])
def test_a_series_ends_at_its_last_look(agent, vm, ending):
    if ending == "stopped":
        vm.state = "shutdown"
    elif ending == "deleted":
        agent.hypervisor.instances.clear()
    elif ending == "detached":
        vm.disks.clear()
    vm.busy = ending == "busy"
    sent = agent.stop() if ending == "agent stops" else agent.run(4)

    [last] = [sample for sample in sent if sample.name == WRITES]
    assert last.resource_metadata["tiered"]["last"] is True
    assert points(agent.published(), WRITES) == [(300 * n, 15_000 * n) for n in range(5)]


def test_what_a_look_leaves_out_is_a_gap_and_is_not_asked_for(agent, vm):
    vm.busy = True
    agent.run(2)
    vm.busy = False
    agent.run(3)
    agent.stop()

    times = [time // 300 for time, _ in points(agent.published(), "memory.usage")]
    assert times == [0, 1, 2, 3, 4, 7, 8, 9]
    assert set(agent.hypervisor.calls) == {"look"}


def test_a_new_disk_is_seen_at_once_and_then_watched(agent, vm):
    vm.disks.append("vdb")
    assert [sample.resource_id for sample in agent.run()] == [f"{vm.id}-vdb"]
    assert len(points(agent.run(2 * HOUR), WRITES, f"{vm.id}-vdb")) <= 3


def test_when_the_look_fails_the_schedule_takes_over_and_no_point_is_lost(agent, vm):
    agent.hypervisor.failing.add("look")
    agent.run(2 * HOUR)
    assert agent.report()["watch"]["state"] == "failed"
    assert agent.report()["watch"]["reason"] == "libvirt does not answer"
    assert 2 <= agent.hypervisor.calls["inspect_instance", vm.id] <= 3

    agent.hypervisor.failing.clear()
    agent.run(3)
    vm.memory += 100
    assert names(agent.run()) == ["memory.usage"]
    agent.stop()
    assert rates(points(agent.published(), "cpu")) == [1000] * (5 + 2 * HOUR + 3)
    assert agent.report()["watch"]["state"] == "on"


def test_it_can_be_turned_off(agent):
    vm = agent.hypervisor.boot()
    start(agent, make_plan(planned(vm)), options="watch = false")
    agent.run(HOUR)
    assert agent.report()["watch"]["state"] == "off"
    assert not agent.hypervisor.calls["look"]
    assert agent.hypervisor.calls["inspect_instance", vm.id] <= 2


@needs_pollster("disk.root.size")
def test_a_meter_with_no_look_is_named(agent):
    vm = agent.hypervisor.boot()
    meters = ("cpu", "disk.root.size", "network.incoming.bytes.rate")
    start(agent, make_plan(planned(vm)), *meters)
    assert len(points(agent.run(HOUR), "disk.root.size")) == 1
    assert agent.report()["watch"]["unwatched_meters"] == ["network.incoming.bytes.rate"]


@pytest.mark.parametrize("flag", ["critical", "charged"])
@pytest.mark.parametrize("known", ["to the plan", "to the agent", "for a new instance"])
def test_critical_and_charged_series_stay_exact(agent, flag, known):
    vm = agent.hypervisor.boot()
    profile = Profile("exact", Selector(meter=("cpu",)), {flag: True})
    series = planned(vm)
    if known == "to the plan":
        series |= assign_stock(vm.id, "cpu", tier=None, flags=(flag,), profiles=("exact",))
    elif known == "for a new instance":
        series = {}
    start(agent, make_plan(series, rule_set=RuleSet(load_mapping(), (profile,))))
    sent = agent.run(HOUR)

    assert len(points(sent, "cpu")) == HOUR
    assert len(points(sent, "memory.usage")) == 1
    assert set(agent.hypervisor.calls) == {"look"}


def test_a_new_instance_is_held_to_the_plans_tolerance_for_its_meter(agent):
    vm = agent.hypervisor.boot()
    watch = WatchSettings(tolerances={("memory.usage", Kind.GAUGE): 4})
    start(agent, make_plan({}, watch=watch), "memory.usage")
    assert len(agent.run(24 * HOUR + 1)) == 25
    vm.memory += 3.9
    assert agent.run() == []
    vm.memory += 0.2
    assert len(agent.run()) == 1


def test_a_plan_without_own_tolerances_has_them_estimated(agent):
    vm = agent.hypervisor.boot(memory=200)
    start(agent, make_plan(planned(vm, tolerance=100, own_tolerance=None)), "memory.usage")
    agent.run(24 * HOUR + 1)
    vm.memory += 9
    assert agent.run() == []
    vm.memory += 12
    assert len(agent.run()) == 1


def test_a_tier_sets_its_members_keep_alive(agent):
    plan = make_plan(planned(agent.hypervisor.boot()))
    start(agent, replace(plan, tiers={"quiet": Schedule(3600, keep_alive=4 * 3600)}))
    assert [time for time, _ in points(agent.run(9 * HOUR), "memory.usage")] == [0, 14400, 28800]


def test_a_window_polls_between_the_looks(agent):
    busy, quiet = agent.hypervisor.boot(), agent.hypervisor.boot()
    series = planned(busy, tier="busy", keep_alive=3600) | planned(quiet, keep_alive=3600)
    start(agent, make_plan(series), "memory.usage", tick=60, interval=300)
    agent.run(12)
    busy.memory = quiet.memory = 900
    assert [sample.resource_id for sample in agent.run()] == [busy.id]
    assert quiet.id in [sample.resource_id for sample in agent.run(3)]


def test_saving_with_no_plan_is_a_choice(agent):
    agent.hypervisor.boot()
    start(agent)
    assert len(agent.run(HOUR)) == 3 * HOUR
    assert not agent.hypervisor.calls["look"]


def test_with_no_plan_it_is_cautious_at_first_and_profiles_protect(agent):
    vm, profiles = agent.hypervisor.boot(memory=1000), agent.folder / "profiles.yaml"
    profiles.write_text("profiles: [{name: billed, match: {meter: cpu}, charged: true}]")
    start(agent, options=f"save_without_plan = true\nprofile_files = {profiles}")

    def wobble(ticks):
        sent = []
        for number in range(ticks):
            vm.memory = 1000 + 20 * (number % 2)
            sent += agent.run()
        return sent

    assert len(points(wobble(HOUR), "memory.usage")) == HOUR
    wobble(12 * HOUR)
    sent = wobble(HOUR)
    assert len(points(sent, "memory.usage")) == 1
    assert len(points(sent, "cpu")) == HOUR


@pytest.mark.parametrize("fault", ["broken plan", "expired plan", "broken profiles"])
def test_saving_with_no_plan_still_fails_open(agent, fault):
    agent.hypervisor.boot()
    profiles = agent.folder / "profiles.yaml"
    profiles.write_text("profiles: []")
    start(agent, options=f"save_without_plan = true\nprofile_files = {profiles}")
    assert len(agent.run(HOUR)) < HOUR
    if fault == "expired plan":
        agent.obey(make_plan({}, expires=1))
    else:
        (agent.plan_file if fault == "broken plan" else profiles).write_text("{")
    agent.run()

    assert len(agent.run(HOUR)) == 3 * HOUR


@pytest.mark.parametrize(("watch", "wrong"), [("true", False), ("false", True)])
def test_shadow_mode_says_what_a_reader_would_get_wrong(agent, watch, wrong):
    vm = agent.hypervisor.boot()
    plan = make_plan(planned(vm, tolerance=100, own_tolerance=10))
    start(agent, plan, options=f"shadow = true\nwatch = {watch}")
    for rate, memory in ((1000, 512), (9000, 530), (1000, 512)) * 4:
        vm.rates["cpu"], vm.memory = rate, memory
        agent.run(5)

    report = agent.report()
    assert len(agent.sent) == report["stock"]["messages"] == 180
    assert report["tiered"]["messages"] < 90
    assert not agent.hypervisor.calls["look"]
    assert (report["wrong"]["own"] > report["wrong"]["fleet"] > 0) is wrong
    assert (report["wrong"] == {"fleet": 0, "own": 0}) is not wrong
