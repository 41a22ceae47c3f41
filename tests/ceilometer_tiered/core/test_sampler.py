import math
import random
from collections import Counter
from dataclasses import replace
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.plan import EffectivePlan, Override, OverrideKind, Tier, Tuning
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.sampler import Cause, Sampler, Spikes
from ceilometer_tiered.core.times import DAY, HOUR, parse_time
from tests.support.plans import assign, make_plan

MONDAY = parse_time("2024-01-01T00:00:00Z")
VM = SeriesKey("vm", "load")


class Host:
    """Drives a sampler as an agent does. Each series is a function of seconds since Monday."""

    def __init__(self, plan, signals, tick=60, skip_polls=False, kind=Kind.GAUGE, calls=None):
        self.sampler, self.tick, self.signals = Sampler(tick, skip_polls), tick, signals
        self.sampler.obey(plan if isinstance(plan, EffectivePlan) else EffectivePlan(plan))
        self.calls = {key: (calls or {}).get(key.meter, key.meter) for key in signals}
        self.series = {
            key: self.sampler.track(Facts(key), kind, 300, self.calls[key]) for key in signals
        }
        self.skip_polls, self.now = skip_polls, 0
        self.causes, self.sent = ({key: {} for key in signals} for _ in range(2))

    def run(self, seconds, fast=True):
        for now in range(self.now, self.now + seconds, self.tick):
            self.sampler.begin((MONDAY + now) // self.tick, MONDAY + now, fast)
            due = self.sampler.due()
            if not (self.skip_polls or now % 300):
                assert not due
                due = {(key.resource_id, call): Cause.DEFAULT for key, call in self.calls.items()}
            while due:
                for key, signal in self.signals.items():
                    cause, value = due.get((key.resource_id, self.calls[key])), signal(now)
                    if cause and value is not None:
                        self.causes[key][now] = cause
                        self.sent[key][now] = self.sampler.observe(self.series[key], value)
                due = self.sampler.due()
        self.now += seconds
        return self

    def extra(self, key=VM):
        return [now for now in self.causes[key] if now % 300]


def flat(_):
    return 5


def noise(seed):
    draw = random.Random(seed)
    return lambda _: draw.uniform(0, 100)


def plan_of(*keys, **options):
    return make_plan({key: assign(**options) for key in keys or [VM]})


def test_with_no_plan_only_stocks_polls_are_made():
    for skip_polls in (False, True):
        host = Host(None, {VM: noise(0)}, skip_polls=skip_polls).run(HOUR)
        assert list(host.sent[VM]) == list(range(0, HOUR, 300))


def test_a_series_that_never_moves_costs_no_extra_poll():
    assert Host(plan_of(), {VM: flat}).run(DAY).extra() == []


@pytest.mark.parametrize("tick", [60, 5])
def test_a_window_is_read_at_every_tick_of_the_agent(tick):
    host = Host(plan_of(tier="nightly"), {VM: flat}, tick).run(4 * HOUR)
    assert host.extra() == [now for now in range(HOUR, 3 * HOUR, tick) if now % 300]


def test_nothing_is_read_between_default_intervals_without_a_sink_for_it():
    incident = Override(OverrideKind.INCIDENT, Selector())
    told = EffectivePlan(plan_of(tier="busy"), (incident,))
    assert Host(told, {VM: noise(0)}).run(HOUR, fast=False).extra() == []


def test_a_spike_starts_a_burst_which_dies_away():
    host = Host(plan_of(), {VM: lambda now: 90 if now == HOUR else 5}).run(3 * DAY)
    assert host.extra()[:2] == [HOUR + 60, HOUR + 120]
    assert host.causes[VM][HOUR + 60] is Cause.BURST
    assert host.extra()[-1] < 2 * DAY


def test_a_spike_wakes_the_instances_other_calls_and_no_other_instance():
    # Enough of them to earn what the busy series spends.
    sibling, *strangers = (SeriesKey(owner, "heat") for owner in ("vm", *"abcdef"))
    plan = plan_of(sibling, *strangers, weight=0.02)
    plan = replace(plan, series={**plan.series, VM: assign("busy")})
    signals = dict.fromkeys(plan.series, flat) | {VM: lambda now: 90 if now == 660 else 5}
    host = Host(plan, signals).run(900)
    assert host.causes[sibling][660] is Cause.SIBLING
    assert [host.extra(each) for each in strangers] == [[]] * 6


def test_all_that_a_call_returns_is_read():
    other = SeriesKey("vm", "heat")
    plan = make_plan({VM: assign("busy"), other: assign(None)})
    host = Host(plan, {VM: flat, other: flat}, calls={"load": "nics", "heat": "nics"}).run(600)
    assert len(host.sent[other]) == 10


def test_a_tiers_pattern_says_when_to_poll_and_a_counter_is_read_a_tick_ahead():
    hourly = Tier(HOUR, hourly=b"a" * 17 + b"z" + b"a" * 42)
    for kind, minute in ((Kind.GAUGE, 17), (Kind.CUMULATIVE, 16)):
        plan = replace(plan_of(kind=kind, weight=0.005), tiers={"quiet": hourly})
        host = Host(plan, {VM: flat}, kind=kind).run(2 * HOUR)
        assert [now // 60 % 60 for now in host.extra()] == [minute, minute]


def test_a_new_instance_gets_the_general_tier_and_is_never_skipped():
    plan = make_plan({}, tolerances={("load", Kind.GAUGE): 10})
    host = Host(plan, {VM: lambda now: 90 if now == HOUR else 5}, skip_polls=True).run(2 * HOUR)
    assert HOUR + 60 in host.extra()
    assert set(range(0, 2 * HOUR, 300)) <= set(host.sent[VM])


@pytest.mark.parametrize(("tick", "seconds"), [(60, 2 * DAY), (5, 4 * HOUR)])
def test_a_restless_fleet_is_held_to_the_budget_at_any_tick(tick, seconds):
    keys = [SeriesKey(f"vm{number}", "load") for number in range(5)]
    plan = plan_of(*keys, weight=Tuning().usual_weight)
    host = Host(plan, {key: noise(str(key)) for key in keys}, tick).run(seconds)
    between = seconds // tick - seconds // 300
    extra = [now for key in keys for now in host.extra(key)]
    assert len(extra) / 5 / between < 0.3
    assert 0.2 < sum(2 * now >= seconds for now in extra) / 2.5 / between < 0.25


def test_a_skipped_series_is_polled_at_its_floor_on_stocks_grid_and_owners_are_spread():
    keys = [SeriesKey(f"vm{number}", "load") for number in range(60)]
    host = Host(plan_of(*keys), dict.fromkeys(keys, flat), skip_polls=True).run(3 * HOUR)
    phases = Counter()
    for key in keys:
        polls = list(host.sent[key])[1:]
        assert {later - earlier for earlier, later in pairwise(polls)} == {HOUR}
        phases[polls[0] % HOUR] += 1
    assert set(phases) == set(range(0, HOUR, 300))


def test_a_series_that_is_missing_is_asked_for_as_stock_would_until_it_is_back():
    back = 5 * HOUR + 600
    host = Host(plan_of(), {VM: lambda now: None if HOUR < now < back else 5}, skip_polls=True)
    assert back in host.run(6 * HOUR).sent[VM]


def test_an_alarm_ends_the_skipping_at_the_next_default_interval():
    host = Host(plan_of(), {VM: flat}, skip_polls=True).run(HOUR + 60)
    host.sampler.obey(EffectivePlan(plan_of(), (Override(OverrideKind.ALARM, Selector()),)))
    assert list(host.run(900).sent[VM])[-3:] == [HOUR + 300, HOUR + 600, HOUR + 900]


def test_a_clock_that_goes_back_loses_no_floor():
    host = Host(plan_of(), {VM: flat}, skip_polls=True).run(DAY)
    host.now, host.sent[VM] = 0, {}
    assert len(host.run(3 * HOUR).sent[VM]) >= 3


def test_a_forgotten_series_is_asked_for_no_more():
    host = Host(replace(plan_of(), control=("vm",)), {VM: flat}).run(120)
    host.sampler.forget(VM)
    host.sampler.begin(MONDAY // 60 + 2, MONDAY + 120, True)
    assert (host.sampler.due(), host.sampler.series) == ({}, {})


@pytest.mark.parametrize("value", [math.nan, math.inf, None, "7"])
def test_what_is_no_number_is_passed_on_as_it_is(value):
    host = Host(plan_of(aggregated=True), {VM: flat}).run(60)
    assert host.sampler.observe(host.series[VM], value) is value


def stored(values, kind, **options):
    plan = plan_of(kind=kind, aggregated=True, **options)
    host = Host(plan, {VM: lambda now: values[now // 300]}, tick=300, kind=kind)
    return list(host.run(300 * len(values)).sent[VM].values())


def test_an_aggregated_gauge_holds_within_its_deadband():
    assert stored([50, 60, 41, 61, 55], Kind.GAUGE) == [50, 50, 50, 61, 61]
    assert stored([50, 56], Kind.GAUGE, deadband=0.5) == [50, 56]


def test_an_aggregated_counter_moves_in_whole_steps_and_shows_a_reset():
    values = [100, 3099, 3100, 9500, 40, 2000]
    assert stored(values, Kind.CUMULATIVE) == [100, 100, 3100, 9100, 40, 40]


def test_a_delta_is_never_aggregated():
    assert stored([5, 6, 7], Kind.DELTA) == [5, 6, 7]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([0, 2**63]),
    st.lists(st.tuples(st.integers(0, 9000), st.sampled_from([None, 0, 0.7, 10])), min_size=1),
)
def test_a_stored_counter_never_falls_or_overstates_whatever_plans_come(start, steps):
    values = list(accumulate((rise for rise, _ in steps), initial=start))
    host = Host(None, {VM: lambda now: values[now // 300]}, tick=300, kind=Kind.CUMULATIVE).run(300)
    for _, tolerance in steps:
        plan = plan_of(kind=Kind.CUMULATIVE, aggregated=True, tolerance=tolerance)
        host.sampler.obey(EffectivePlan(None if tolerance is None else plan))
        host.run(300)
    sent = list(host.sent[VM].values())
    assert sent == sorted(sent)
    assert all(type(each) is int for each in sent)
    assert all(0 <= true - each < 3000 for true, each in zip(values, sent, strict=True))


def test_the_control_group_counts_the_spikes_that_the_tiers_and_stock_would_see():
    # A minute's burst in the window, one outside it, and a step at one of stock's polls.
    def signal(now):
        return 90 if now in (420, HOUR + 420) or now >= 4 * HOUR else 5

    plan = replace(plan_of(tier="nightly"), control=("vm",))
    host = Host(plan, {VM: signal}).run(5 * HOUR)
    assert set(host.causes[VM].values()) == {Cause.CONTROL, Cause.DEFAULT}
    assert len(host.sent[VM]) == 300
    assert host.sampler.spikes == Spikes(all=5, by_tiers=4, by_stock=3)


def test_a_control_group_that_cannot_be_read_at_every_tick_counts_nothing():
    host = Host(replace(plan_of(), control=("vm",)), {VM: noise(0)}).run(HOUR, fast=False)
    assert host.sampler.spikes == Spikes()


@pytest.mark.parametrize("kind", Kind)
def test_shadow_mode_sends_everything_and_counts_what_would_be_given_up(kind):
    def level(now):
        return 90 if now == DAY // 2 + 300 else 5

    def signal(now):
        totals = {Kind.DELTA: [now], Kind.CUMULATIVE: range(0, now + 1, 300)}
        return sum(300 * level(each) for each in totals[kind]) if kind in totals else level(now)

    plan = plan_of(kind=kind, aggregated=True)
    shadow, real = (
        Host(EffectivePlan(plan, shadow=mode), {VM: signal}, 300, True, kind).run(DAY, fast=False)
        for mode in (True, False)
    )
    assert shadow.sent[VM] == {now: signal(now) for now in range(0, DAY, 300)}
    tally = shadow.sampler.shadow
    assert (tally.anomalies, tally.unseen, tally.wrong) == (2, 1, 1)
    assert 275 < tally.samples < 288
    assert tally.stored <= tally.reads < 0.25 * tally.samples
    if kind is not Kind.DELTA:
        assert tally.reads == len(real.sent[VM]) - 1
    assert real.sampler.shadow.samples == 0


@pytest.mark.parametrize(
    ("moves", "are_wrong"), [((4, 4), True), ((4, -4), False), ((0, 0), False)]
)
@pytest.mark.parametrize("skip_polls", [False, True])
def test_shadow_mode_counts_wrong_sums_of_series_that_are_each_right(moves, are_wrong, skip_polls):
    signals = {
        SeriesKey(f"vm-{number}", "load"): lambda now, move=move: 50 + move * (now >= DAY // 2)
        for number, move in enumerate(moves)
    }
    told = EffectivePlan(plan_of(*signals, aggregated=True), shadow=True)

    tally = Host(told, signals, 300, skip_polls).run(DAY, fast=False).sampler.shadow

    assert tally.wrong == 0
    assert 270 < tally.sums < 288
    # The first reading is not scored, so the first half of the day has 143 sums.
    assert tally.wrong_sums == (tally.sums - 143 if are_wrong else 0)


def test_shadow_mode_starts_and_ends_for_series_that_are_already_tracked():
    host = Host(plan_of(), {VM: flat}, skip_polls=True).run(HOUR, fast=False)
    host.sampler.obey(EffectivePlan(plan_of(), shadow=True))
    host.run(3 * HOUR, fast=False).sampler.obey(EffectivePlan(plan_of()))
    tally = host.sampler.shadow

    assert 24 <= tally.samples <= 36
    assert 2 <= tally.reads == tally.stored <= 3
    assert host.run(3 * HOUR, fast=False).sampler.shadow == tally


def test_a_pin_is_read_at_its_interval_and_no_oftener():
    pin = Override(OverrideKind.PIN, Selector(), interval=100)
    host = Host(EffectivePlan(plan_of(), (pin,)), {VM: flat}, tick=20).run(600)

    assert list(host.sent[VM]) == list(range(0, 600, 100))


def test_shadow_mode_scores_only_stocks_samples_and_sums_within_a_hundredth():
    def tally_of(step):
        told = EffectivePlan(plan_of(tier="busy", aggregated=True), shadow=True)
        return Host(told, {VM: lambda now: 500 + step * (now >= 300)}).run(HOUR).sampler.shadow

    assert (tally_of(4).samples, tally_of(4).sums, tally_of(4).stored) == (11, 11, 0)
    assert [tally_of(step).wrong_sums for step in (4, 6)] == [0, 11]


def test_a_series_that_comes_back_is_not_compared_with_its_earlier_life():
    host = Host(EffectivePlan(plan_of(), shadow=True), {VM: lambda now: 90 * (now >= 900)}, 300)
    host.run(900).sampler.forget(VM)
    host.series[VM] = host.sampler.track(Facts(VM), Kind.GAUGE, 300, "load")

    tally = host.run(1200).sampler.shadow

    assert (tally.samples, tally.anomalies) == (3, 0)
