from dataclasses import replace
from datetime import UTC, datetime
from unittest import mock

import numpy as np
import pytest
from ceilometer.sample import Sample
from oslo_utils import timeutils

from analytics.history.series import regularise
from analytics.simulator import AgentOptions, make_simulators
from ceilometer_tiered._agent.context import TickContext
from ceilometer_tiered._agent.group import DiscoveryGroup
from ceilometer_tiered._agent.watch import Watch
from ceilometer_tiered._agent.wiring import ResourceOrigin, Wiring, WrappedPollster
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.plan import (
    EffectivePlan,
    Override,
    OverrideKind,
    Relation,
    StorageMode,
    StorageRule,
    Tuning,
    selector_for,
)
from ceilometer_tiered.core.sampling import PollCounters, SamplerRegistry
from ceilometer_tiered.core.times import DAY
from tests.support.plans import assign, make_plan
from tests.support.workloads import MONDAY, series

STEP = 300
TIMES = MONDAY + np.arange(0, 3 * DAY, STEP)
METERS = {"a": Kind.GAUGE, "b": Kind.CUMULATIVE, "c": Kind.DELTA, "d": Kind.GAUGE}


def random_fleet(random):
    """Siblings that spike together, with gaps, resets, followers, habits and charges."""
    fleet, assignments = [], {}
    for owner in range(5):
        shared = random.random(len(TIMES)) < random.choice([0.002, 0.03, 0.4])
        for meter, kind in METERS.items():
            values = 30.0 * (shared | (random.random(len(TIMES)) < 0.01))
            values = (values + random.uniform(0, 4, len(TIMES))) * (1 if meter in "ad" else STEP)
            if kind is Kind.CUMULATIVE:
                values = values.cumsum() % 2e6
            kept = random.random(len(TIMES)) > 0.02
            # After three empty polls in a row an agent forgets a series, and replay does not.
            kept[::3] = kept[-1] = True
            one = series(f"vm-{owner}", TIMES[kept], values[kept], kind)
            one = replace(one, facts=replace(one.facts, key=one.key._replace(meter=meter)))
            assignment = assign(
                random.choice(["quiet", "quiet", "nightly", None]),
                kind,
                keep_alive=random.choice([None, 1800, 7200]),
                daily_profile="".join(random.choice(list("aaaaamt"), 96)),
                intra_hour_profile=bytes(random.choice(list(b"kmmp"), 12).tolist()),
                own_tolerance=(None, 3, 20)[len(fleet) % 3],
                flags=("charged",) * (meter == "b" and owner % 2),
            )
            if meter == "d":
                rule = StorageRule(StorageMode.FOLLOW, 10, 3600, Relation("a", 1, 0))
                assignment = replace(assignment, storage=rule)
            fleet.append(regularise(one, STEP))
            if (owner, meter) not in ((0, "b"), (1, "c")):
                assignments[one.key] = assignment
    tuning = Tuning(allowance=0.3, drift_memory=7200, appetites=tuple(np.linspace(0.2, 2, 26)))
    return fleet, make_plan(assignments, tuning=tuning)


class RecordedPollster:
    """A stock pollster of one meter, with a call of its own, that answers from recorded series."""

    def __init__(self, fleet, meter):
        self.fleet = {one.facts.key.resource_id: one for one in fleet if one.facts.key[1] == meter}
        self.polled = {one: [] for one in self.fleet.values()}
        self.cell = 0

    def get_samples(self, manager, cache, resources):
        one, cell = self.fleet[resources[0]], self.cell
        if np.isnan(one.values[cell]):
            return
        value, polled = float(one.values[cell]), self.polled[one]
        if one.kind is Kind.DELTA:
            value = float(np.nansum(one.values[polled[-1] + 1 if polled else 0 : cell + 1]))
        polled.append(cell)
        yield Sample(one.facts.key.meter, one.kind, "u", value, None, None, resources[0])


def as_an_agent_does(fleet, effective_plans, watching, interval):
    """The cells read and those sent, from the agent's own loop over its resources."""
    pollsters = [RecordedPollster(fleet, meter) for meter in METERS]
    wrapped_pollsters = [
        WrappedPollster(m, each, interval, m, False)
        for m, each in zip(METERS, pollsters, strict=True)
    ]
    group = DiscoveryGroup(
        [ResourceOrigin(None, (), tuple(pollsters[0].fleet))], wrapped_pollsters, STEP
    )
    watch = Watch(Wiring(STEP, interval, {}), enabled=False)
    manager = mock.Mock(partition_coordinator=None, discover=lambda *_: [])
    manager.conf.polling.enable_prometheus_exporter = False
    registry, stored = SamplerRegistry(STEP), {one.facts.key: [] for one in fleet}
    registry.set_watching(watching)
    for cell, now in enumerate(TIMES.tolist()):
        if cell in effective_plans:
            registry.obey(effective_plans[cell])
            # An agent takes a new config with the series' next sample, and replay a moment sooner.
            for one in fleet if cell else ():
                registry.register(one.facts, one.kind, interval, has_look=True)
        for pollster in pollsters:
            pollster.cell = cell
        tick = registry.begin(fleet[0].first + cell)
        context = TickContext(
            manager, registry, tick, now, PollCounters.empty(), {}, None, watch, None
        )
        with mock.patch.object(timeutils, "utcnow", return_value=datetime.fromtimestamp(now, UTC)):
            for sample in group.poll(context):
                stored[sample.resource_id, sample.name].append(cell)
        # A watched series' last look is sent when the next look finds nothing.
        for sample in context.backdated if interval == STEP else ():
            stored[sample.resource_id, sample.name].append(cell - 1)
    polled = {one: cells for each in pollsters for one, cells in each.polled.items()}
    return [polled[one] for one in fleet], list(stored.values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("watching", "interval"), [(False, STEP), (True, STEP), (True, 3 * STEP)])
def test_the_compiled_loop_decides_exactly_as_an_agent_does(seed, watching, interval, monkeypatch):
    monkeypatch.setattr("ceilometer_tiered._agent.wiring.WATCHED_CALLS", METERS)
    fleet, plan = random_fleet(np.random.default_rng(seed))
    drifts = tuple(Override(OverrideKind.DRIFT, selector_for(one.facts.key)) for one in fleet[::3])
    moved = {key: replace(each, daily_profile=b"") for key, each in plan.series.items()}
    effective_plans = {
        300: EffectivePlan(plan, drifts),
        600: EffectivePlan(replace(plan, series=moved)),
    }

    tracks, [simulator] = make_simulators(plan, fleet, MONDAY, AgentOptions(watching, interval))
    for cell, effective_plan in effective_plans.items():
        simulator.play(fleet[0].first + cell)
        simulator.obey(effective_plan)
    simulator.play(simulator.end)

    polled, stored = as_an_agent_does(
        fleet, {0: EffectivePlan(plan), **effective_plans}, watching, interval
    )
    assert [np.flatnonzero(track.polled | track.looked).tolist() for track in tracks] == polled
    assert [np.flatnonzero(track.stored).tolist() for track in tracks] == stored
    assert 0.1 < np.mean([track.polled.mean() for track in tracks]) < 0.8
