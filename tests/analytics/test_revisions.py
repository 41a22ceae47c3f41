import subprocess
import sys
from dataclasses import replace

import pytest

from analytics.learning.revisions import (
    AssignmentSummary,
    PlanDiff,
    Selection,
    SeriesChange,
    diff_plans,
)
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.plan import Tier
from tests.support.plans import assign, make_plan

VM = "0b1c2d3e-0000-4000-8000-000000000001"
A, B, C, D = (SeriesKey(name, "cpu") for name in "abcd")
QUIET = AssignmentSummary("quiet", "tiered", "conservative")


def test_series_that_move_come_and_go_are_listed():
    old = make_plan({A: assign(), B: assign(), C: assign()})
    new = make_plan({A: assign(tolerance=11), B: assign("busy", aggregated=True), D: assign()})
    assert diff_plans(old, new) == PlanDiff(
        (
            SeriesChange(B, QUIET, AssignmentSummary("busy", "tiered", "aggregated")),
            SeriesChange(C, QUIET, None),
            SeriesChange(D, None, QUIET),
        ),
        (), (), (), share_changed=3 / 4,
    )  # fmt: skip


def test_the_members_of_a_rescheduled_tier_count_as_changed():
    old = make_plan({A: assign(), B: assign("busy")})
    new = replace(old, tiers={"quiet": Tier(60), "busy": old.tiers["busy"], "x": Tier(60)})
    assert diff_plans(old, new) == PlanDiff((), ("x",), ("nightly",), ("quiet",), 1 / 2)


def test_another_zone_moves_every_window():
    moved = diff_plans(make_plan({}), make_plan({}, zone="Asia/Tokyo"))
    assert (moved.tiers_rescheduled, moved.share_changed) == (("busy", "nightly"), 0)


@pytest.mark.parametrize(
    ("selection", "picked"),
    [
        (Selection(), True),
        (Selection(meters=("cpu", "disk.*"), resources=(VM,), projects=("p?",)), True),
        (Selection(tiers=("night*",)), True),
        (Selection(meters=("disk.*",), tiers=("quiet",)), False),
        (Selection(projects=("other",)), False),
    ],
)
def test_a_selection_picks_a_series_that_fits_every_part(selection, picked):
    disk = SeriesKey(f"{VM}-vda", "disk.device.usage")
    assert selection.picks(Facts(disk, "p1"), make_plan({disk: assign("nightly")})) is picked


def test_diffs_and_selections_need_no_numpy():
    code = "import sys; sys.modules['numpy'] = None;import analytics.learning.revisions"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
