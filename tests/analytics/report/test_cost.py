from dataclasses import replace

import pytest

from analytics.report.cost import BYTES_A_DOCUMENT, Assumptions, bill

DOCUMENTS = Assumptions(price=0.07)
SAVED_A_SECOND = 100 * 1000 * 0.8 * BYTES_A_DOCUMENT


def test_the_published_example_is_reproduced():
    saved = bill(SAVED_A_SECOND, DOCUMENTS)
    assert round(saved.first_month) == 14_864
    # The published year is built on the month after it was rounded to dollars.
    assert saved.first_year / saved.first_month * 14_864 == pytest.approx(1_159_392)
    assert round(saved.first_year) == 1_159_358


@pytest.mark.parametrize(("kept", "months_paid"), [(1, 12), (3, 33), (12, 78), (60, 78)])
def test_points_are_paid_for_only_while_they_are_kept(kept, months_paid):
    cost = bill(1, replace(DOCUMENTS, months_kept=kept))
    assert cost.first_year == pytest.approx(months_paid * cost.first_month)
