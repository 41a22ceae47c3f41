"""A tiered charged counter, from Ceilometer's real agent to the ledger, against stock polling."""

import random
from fractions import Fraction
from itertools import pairwise

import pytest
from ceilometer.publisher.utils import meter_message_from_counter

from ceilometer_tiered.core.times import HOUR, parse_time
from tests.support.node.agent import START, Agent, seconds_of, stock_source, tiered_source
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.service.usage import Books

HOURS = 3
# No change of rate passes this tolerance, so only the floor and the boundaries poll.
CALM = 10**9


class Run:
    """The same seed gives the same instance and the same late ticks, with or without the plugin."""

    def __init__(self, folder, tiered, tick=300, zone="UTC", tolerance=CALM, late=0.09, **events):
        self.folder, self.zone = folder / ("tiered" if tiered else "stock"), zone
        self.folder.mkdir()
        # What the instance had really used by each time, in seconds from the start.
        self.used = {}
        with Agent(self.folder) as agent:
            vm = agent.hypervisor.boot()
            if tiered:
                series = assign_stock(vm.id, "cpu", tolerance=tolerance, flags=("charged",))
                agent.obey(make_plan(series, tick, zone=zone))
                agent.start(tiered_source("cpu", tick=tick, interval=300))
            else:
                clock = stock_source("memory.usage", interval=tick) | {"name": "clock"}
                agent.start(stock_source("cpu"), clock)
            self._drive(agent, vm, tick, late, **events)
        self.samples = [sample for sample in agent.sent if sample.name == "cpu"]

    def _drive(self, agent, vm, tick, late, resets=(), deleted=None):
        rng, cleared = random.Random(tick), 0
        for number in range((HOURS + 1) * HOUR // tick):
            self.used[round((agent.now - START).total_seconds(), 3)] = cleared + vm.counters["cpu"]
            vm.rates["cpu"] = rng.choice([0, 1000, 1000, 50_000])
            agent.run()
            if number in resets:
                cleared += vm.counters.pop("cpu")
            if number == deleted:
                del agent.hypervisor.instances[vm.id]
            agent.wait(round(rng.uniform(0, late * tick), 3))
        self.truth = cleared + vm.counters["cpu"]

    def hours(self, more=()):
        """The ledger's quantity and coverage for each hour."""
        site = Site(f"sqlite:///{self.folder}/tiered.db")
        site.set("ledger", time_zone=self.zone)
        books = Books(site)
        books.charge("increase", meter="cpu")
        books.feed(meter_message_from_counter(each, "") for each in (*self.samples, *more))
        totals = books.totals("2024-01", None, "hour")
        site.service.context.database.close()
        return {t["begin"]: (Fraction(t["exact"] or 0), t["coverage"]) for t in totals}

    def total(self):
        return sum(quantity for quantity, _ in self.hours().values())

    def polls(self):
        return [(seconds_of(sample), sample.volume) for sample in self.samples]


def ended(hours):
    """The last hour is still in progress."""
    return list(hours.items())[:HOURS]


@pytest.mark.parametrize(
    ("tick", "zone"), [(300, "UTC"), (60, "Asia/Kolkata"), (100, "Asia/Kathmandu")]
)
def test_each_hour_is_billed_as_under_stock_polling(tmp_path, tick, zone):
    stock, tiered = (Run(tmp_path, each, tick, zone) for each in (False, True))

    hours = ended(tiered.hours())

    assert hours == ended(stock.hours())
    assert [coverage for _, (_, coverage) in hours[1:]] == [1.0] * (HOURS - 1)
    assert (parse_time(hours[0][0]) % HOUR == 0) == (zone == "UTC")
    assert len(tiered.samples) < len(stock.samples) / 2.5


def test_polls_between_stocks_count_as_samples_like_any_other(tmp_path):
    stock, tiered = (Run(tmp_path, each, 60, tolerance=10) for each in (False, True))
    extra = set(tiered.polls()) - set(stock.polls())

    assert extra
    assert ended(tiered.hours()) == ended(stock.hours(more=tiered.samples))


def test_a_plan_in_the_wrong_zone_moves_usage_between_hours_and_loses_none(tmp_path):
    stock, tiered = (Run(tmp_path, each) for each in (False, True))
    stock.zone = tiered.zone = "Asia/Kolkata"

    hours = tiered.hours()

    assert ended(hours) != ended(stock.hours())
    assert sum(quantity for quantity, _ in hours.values()) == tiered.samples[-1].volume


def test_very_late_ticks_lose_nothing(tmp_path):
    tiered = Run(tmp_path, True, late=0.8)
    assert tiered.total() == tiered.samples[-1].volume


def test_a_reset_loses_at_most_what_was_used_between_the_polls_around_it(tmp_path):
    tiered = Run(tmp_path, True, resets=(1, 15, 28, 30))
    used, shows_as_fall, expected, bound = tiered.used, set(), 0, 0
    for (since, before), (until, after) in pairwise(tiered.polls()):
        assert until - since <= HOUR
        if used[until] - after != used[since] - before:
            between = used[until] - used[since]
            shows_as_fall.add(after < before)
            expected += between - after + (before if after >= before else 0)
            bound += between

    lost = used[tiered.polls()[-1][0]] - tiered.total()

    assert shows_as_fall == {True, False}
    assert 0 < lost == expected <= bound


def test_a_deleted_instance_loses_what_it_used_since_its_last_poll_and_no_earlier_hour(tmp_path):
    stock, tiered = (Run(tmp_path, each, deleted=31) for each in (False, True))
    last, _ = tiered.polls()[-1]

    hours = list(tiered.hours().items())

    assert 0 < tiered.truth - tiered.used[last] == tiered.truth - sum(q for _, (q, _) in hours)
    assert tiered.samples[-1].get_iso_timestamp().hour == stock.samples[-1].get_iso_timestamp().hour
    assert hours[:2] == list(stock.hours().items())[:2]
