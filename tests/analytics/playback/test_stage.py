from dataclasses import replace
from datetime import UTC, datetime
from unittest import mock

import numpy as np
import pytest
from ceilometer.sample import Sample
from oslo_utils import timeutils

from analytics.history._grid import regularise
from analytics.playback._stage import set_stages
from ceilometer_tiered._agent.group import Group
from ceilometer_tiered._agent.round import Round
from ceilometer_tiered._agent.wiring import Feed, Origin
from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.override import Ground, Override, only
from ceilometer_tiered._core.plan import Keep, Relation, StorageRule, Tuning
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.series import Kind
from ceilometer_tiered._core.tally import Tally
from ceilometer_tiered._core.times import DAY
from tests.analytics.learning.workloads import MONDAY, series
from tests.support.plans import assign, make_plan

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
                habit="".join(random.choice(list("aaaaamt"), 96)),
                rhythm=bytes(random.choice(list(b"kmmp"), 12).tolist()),
                flags=("charged",) * (meter == "b" and owner % 2),
            )
            if meter == "d":
                rule = StorageRule(Keep.FOLLOW, 10, 3600, Relation("a", 1, 0))
                assignment = replace(assignment, storage=rule)
            fleet.append(regularise(one, STEP))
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


def as_an_agent_does(fleet, directives):
    """The polled and the stored cells, from the agent's own loop over its resources."""
    pollsters = [RecordedPollster(fleet, meter) for meter in METERS]
    feeds = [Feed(m, each, STEP, m, False) for m, each in zip(METERS, pollsters, strict=True)]
    group = Group(Origin(None, (), tuple(pollsters[0].fleet)), feeds, STEP)
    manager = mock.Mock(partition_coordinator=None, discover=lambda *_: [])
    manager.conf.polling.enable_prometheus_exporter = False
    roster, stored = Roster(STEP), {one.facts.key: [] for one in fleet}
    for cell, now in enumerate(TIMES.tolist()):
        if cell in directives:
            roster.obey(directives[cell])
            # An agent takes new orders with the series' next sample, and replay a moment sooner.
            for one in fleet if cell else ():
                roster.enrol(one.facts, one.kind, STEP)
        for pollster in pollsters:
            pollster.cell = cell
        tick = roster.begin(fleet[0].first + cell)
        with mock.patch.object(timeutils, "utcnow", return_value=datetime.fromtimestamp(now, UTC)):
            for sample in group.poll(Round(manager, roster, tick, now, Tally.empty(), {}, None)):
                stored[sample.resource_id, sample.name].append(cell)
    polled = {one: cells for each in pollsters for one, cells in each.polled.items()}
    return [polled[one] for one in fleet], list(stored.values())


@pytest.mark.parametrize("seed", range(4))
def test_the_compiled_loop_decides_exactly_as_an_agent_does(seed):
    fleet, plan = random_fleet(np.random.default_rng(seed))
    drifts = tuple(Override(Ground.DRIFT, only(one.facts.key)) for one in fleet[::3])
    moved = {key: replace(each, habit=b"") for key, each in plan.series.items()}
    directives = {300: Directive(plan, drifts), 600: Directive(replace(plan, series=moved))}

    tracks, [stage] = set_stages(plan, fleet, MONDAY)
    for cell, directive in directives.items():
        stage.play(fleet[0].first + cell)
        stage.obey(directive)
    stage.play(stage.end)

    polled, stored = as_an_agent_does(fleet, {0: Directive(plan), **directives})
    assert [np.flatnonzero(track.polled).tolist() for track in tracks] == polled
    assert [np.flatnonzero(track.stored).tolist() for track in tracks] == stored
    assert 0.2 < np.mean([track.polled.mean() for track in tracks]) < 0.8
