import numpy as np

from analytics.report.demo import START, STEP, generate_fleet
from ceilometer_tiered.core import STOCK_KINDS, Kind, owner_of
from ceilometer_tiered.core.times import DAY, HOUR


def contents(history):
    return [(series.key, series.values.tobytes()) for series in history]


def test_the_seed_fixes_the_fleet():
    first, again, other = (generate_fleet(1, seed, 0.1) for seed in (0, 0, 1))
    assert contents(first) == contents(again) != contents(other)


def test_each_instance_has_four_sibling_series_of_stock_types():
    history = generate_fleet(3, share=0.1)
    owners = [owner_of(series.key.resource_id) for series in history]
    assert {owners.count(owner) for owner in owners} == {4}
    for series in history:
        assert series.kind is STOCK_KINDS.get(series.key.meter, Kind.GAUGE)
        assert (np.diff(series.times) == STEP).all()
        assert (series.values >= 0).all()


def test_counters_fall_only_when_their_whole_instance_reboots():
    falls = {}
    for series in generate_fleet(3, share=0.3):
        if series.kind is Kind.CUMULATIVE:
            moments = tuple(np.flatnonzero(np.diff(series.values) < 0))
            falls.setdefault(owner_of(series.key.resource_id), set()).add(moments)
    assert all(len(moments) == 1 for moments in falls.values())
    assert any(moments != {()} for moments in falls.values())


def test_a_backup_works_at_night():
    (cpu,) = (
        series
        for series in generate_fleet(1, share=0.1)
        if (series.facts.metadata["display_name"], series.key.meter) == ("backup-1", "cpu")
    )
    hours = (cpu.times[1:] - START) % DAY // HOUR
    usual = np.array([np.median(np.diff(cpu.values)[hours == hour]) for hour in range(24)])
    assert np.flatnonzero(usual > 3 * usual.min()).tolist() == [1, 2]
