from dataclasses import replace

import numpy as np
import pytest

from analytics.history._grid import regularise
from analytics.playback._stage import set_stages
from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.override import Ground, Override, only
from ceilometer_tiered._core.plan import Keep, Relation, StorageRule, Tuning
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.series import Kind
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
            kept[[0, -1]] = True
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


def as_an_agent_would(fleet, directives):
    """The polled and the stored cells, from a roster of samplers run by plain Python."""
    roster, unread = Roster(STEP), dict.fromkeys(fleet, 0.0)
    polled, stored = ({one: [] for one in fleet} for _ in range(2))
    for cell in range(len(TIMES)):
        if cell in directives:
            roster.obey(directives[cell])
            samplers = {one: roster.enrol(one.facts, one.kind, STEP) for one in fleet}
        tick = roster.begin(fleet[0].first + cell)
        for one in fleet:
            unread[one] += np.nan_to_num(one.values[cell])
        for _ in ("due", "woken"):
            for one, cause in [(one, samplers[one].due(tick)) for one in fleet]:
                value = float(one.values[cell])
                if cause and np.isnan(value):
                    samplers[one].missing(tick)
                elif cause:
                    value, unread[one] = unread[one] if one.kind is Kind.DELTA else value, 0.0
                    polled[one].append(cell)
                    if samplers[one].observe(tick, value, int(TIMES[cell]), cause) is not None:
                        stored[one].append(cell)
    return list(polled.values()), list(stored.values())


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

    polled, stored = as_an_agent_would(fleet, {0: Directive(plan), **directives})
    assert [np.flatnonzero(track.polled).tolist() for track in tracks] == polled
    assert [np.flatnonzero(track.stored).tolist() for track in tracks] == stored
    assert 0.2 < np.mean([track.polled.mean() for track in tracks]) < 0.8
