import numpy as np
import pytest

from analytics.learning.presets import Basis, ToleranceRule, Tolerances
from analytics.learning.tolerances import find_tolerances

FLEET = ToleranceRule(Basis.FLEET, 0.1)


def tolerances(levels, rules, meters=None):
    arrays = [np.array(each, float) for each in levels]
    return find_tolerances(meters or ["load"] * len(levels), arrays, rules).tolist()


@pytest.mark.parametrize(
    ("basis", "expected"),
    [(Basis.FLEET, [10, 10, 10]), (Basis.OWN, [10, 5, 1]), (Basis.ABSOLUTE, [0.1, 0.1, 0.1])],
)
def test_a_tolerance_is_a_share_of_its_basis(basis, expected):
    levels = [[100, -100], [50, np.nan], [2, 2]]
    assert tolerances(levels, Tolerances(ToleranceRule(basis, 0.1))) == expected


def test_a_meter_that_is_nearly_always_zero_is_judged_by_its_peak():
    assert tolerances([[0] * 999 + [80]], Tolerances(FLEET)) == [8]


def test_each_meter_has_its_own_level_and_rule():
    rules = Tolerances(FLEET, (("disk.*", ToleranceRule(Basis.ABSOLUTE, 3)),))
    meters = ["cpu", "disk.read", "memory", "unseen"]
    assert tolerances([[100], [100], [20], []], rules, meters) == [10, 3, 2, 0]


@pytest.mark.parametrize("seed", range(20))
def test_the_fleets_level_is_that_of_all_its_samples_together(seed, monkeypatch):
    monkeypatch.setattr("analytics.learning.tolerances._FEW_ENOUGH_TO_LIST", 1)
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 300, size=random.integers(1, 9))
    levels = [random.normal(size=n) * random.choice([1, 1, 9, np.nan], n) for n in sizes]
    expected = 0.1 * np.nanquantile(np.abs(np.concatenate(levels)), 0.99)
    assert tolerances(levels, Tolerances(FLEET)) == pytest.approx([expected] * len(levels))
