"""What is replayed is what runs: the compiled agent against the one that nodes use."""

import uuid
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analytics.history.grid import regularise
from analytics.learning.simulator import AgentOptions, make_simulators
from ceilometer_tiered.core import STOCK_KINDS, Kind, owner_of
from ceilometer_tiered.core.calls import CALL_OF_METER
from ceilometer_tiered.core.decisions import CAUSES
from ceilometer_tiered.core.plan import EffectivePlan, Override, OverrideKind, Tier
from ceilometer_tiered.core.plan.model import Response
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.tracker import Tracker
from tests.support.plans import assign, make_plan
from tests.support.workloads import MONDAY, only, series

TICKS = 900
METERS = ("cpu", "memory.usage", "network.incoming.bytes", "network.outgoing.bytes", "power")


def fleet_of(random):
    times, fleet = MONDAY + 60 * np.arange(TICKS), []
    for number in range(4):
        shared = random.random(TICKS) < random.choice([0.003, 0.05])
        for meter in METERS:
            spikes = (shared & (random.random(TICKS) < 0.7)) | (random.random(TICKS) < 0.005)
            levels = random.uniform(0, 4, TICKS) + spikes * random.uniform(5, 90, TICKS)
            kind = STOCK_KINDS.get(meter, Kind.GAUGE)
            values = np.cumsum(np.round(60 * levels)) % 2e5 if kind is Kind.CUMULATIVE else levels
            whole = series(str(uuid.UUID(int=number)), times, values, kind, meter)
            gap = np.abs(np.arange(TICKS) - random.integers(50, 800)) < random.choice([0, 20])
            fleet.append(regularise(only(whole, ~gap), 60))
    return fleet


def plan_of(fleet, random):
    def drawn(each):
        tier = random.choice(["quiet", "quiet", "nightly", "cron", None])
        weight, aggregated = float(random.choice([0, 0.01])), random.random() < 0.5
        return assign(tier and str(tier), each.kind, 10, aggregated, weight=weight)

    tolerances = {(each.facts.key.meter, each.kind): 10 for each in fleet}
    plan = make_plan({each.facts.key: drawn(each) for each in fleet[2:]}, tolerances=tolerances)
    cron = Tier(1800, hourly=b"zaam", daily=b"mt", response=Response(wait=1.5, base=-8))
    return replace(plan, tiers={**plan.tiers, "cron": cron}, zone=ZoneInfo("Asia/Kolkata"))


def by_an_agent(fleet, plans, options):
    tracker = Tracker(60, options.skip_polls)
    causes, sent = np.zeros((len(fleet), TICKS), int), np.full((len(fleet), TICKS), np.nan)
    meters = [each.facts.key.meter for each in fleet]
    calls = [CALL_OF_METER.get(meter, meter) if options.watch else meter for meter in meters]
    tracker.obey(plans[0])
    tracked = [tracker.track(s.facts, s.kind, 300, c) for s, c in zip(fleet, calls, strict=True)]
    for cell in range(TICKS):
        tracker.obey(plans[2 * cell // TICKS])
        tracker.begin(MONDAY // 60 + cell, MONDAY + 60 * cell, True)
        while due := tracker.due():
            for row, each in enumerate(fleet):
                cause = due.get((owner_of(each.facts.key.resource_id), calls[row]))
                if cause and not np.isnan(value := float(each.values[cell])):
                    causes[row, cell] = CAUSES.index(cause)
                    sent[row, cell] = tracker.observe(tracked[row], value)
    return causes, sent


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("watch", "skip_polls"), [(True, False), (True, True), (False, True)])
def test_replay_reads_and_stores_just_what_an_agent_does(seed, watch, skip_polls, monkeypatch):
    monkeypatch.setattr("analytics.learning.simulator._CELLS_A_BLOCK", 1500 * (1 + seed))
    random = np.random.default_rng(seed)
    fleet, options = fleet_of(random), AgentOptions(watch, 300, skip_polls)
    overrides = (
        Override(OverrideKind.ALARM, Selector(meter=("power",))),
        Override(OverrideKind.PIN, Selector(resource=(str(uuid.UUID(int=3)),)), interval=600),
    )
    plans = EffectivePlan(plan_of(fleet, random)), EffectivePlan(plan_of(fleet, random), overrides)
    tracks, [simulator] = make_simulators(plans[0], fleet, MONDAY, options)
    simulator.play(MONDAY // 60 + TICKS // 2)
    simulator.obey(plans[1])
    simulator.play()
    causes, sent = by_an_agent(fleet, plans, options)
    np.testing.assert_array_equal([track.causes for track in tracks], causes)
    np.testing.assert_array_equal([track.sent() for track in tracks], sent)
    assert len(np.unique(causes)) >= 5
