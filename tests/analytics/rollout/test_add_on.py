"""`enable --gnocchi-add-on`, doctor and `verify`. tests/live has a real Gnocchi to ask."""

import pytest

from analytics.rollout._verify import _errors
from tests.support.node.folder import Node, enabled, findings, publishing_to, tiered

FILLING = "tiered://?fill=true&to=gnocchi://"
ENABLE = ("enable", "--only", "pipeline", "--gnocchi-add-on")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("gnocchi://", FILLING),
        (FILLING, FILLING),
        (
            "tiered://?fill=no&sparse=a&to=gnocchi://?b=c",
            "tiered://?sparse=a&fill=true&to=gnocchi://?b=c",
        ),
    ],
)
def test_only_gnocchi_is_told_to_fill(tmp_path, before, after):
    other = "          - tiered://?to=test://\n"
    node = Node(tmp_path, pipeline=publishing_to(before) + other)

    assert node.tierctl(*ENABLE, "--snippets").stdout == publishing_to(after) + other


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("gnocchi://", "Gnocchi cannot be asked whether it has the add-on"),
        ("test://", "has no gnocchi:// publisher"),
        ("tiered://?fast=true&to=gnocchi://", "without fast=true"),
    ],
)
def test_nothing_is_written_unless_gnocchi_is_known_to_fill(tmp_path, url, said):
    node = Node(tmp_path, pipeline=publishing_to(url))
    before = node.files()

    status, _, stderr = node.tierctl(*ENABLE)

    assert (status, node.files()) == (1, before)
    assert said in stderr


def test_filled_meters_need_no_back_window_and_doctor_says_which_are_not_filled(tmp_path):
    node = enabled(tmp_path, FILLING, conf="heartbeat = true", floor=7200)
    assert findings(node, about="back window") == findings(node, about="CloudKitty") == []
    assert findings(enabled(tmp_path, "tiered://?to=gnocchi://"), about="back window")

    meters = "[{name: a, interval: 300, meters: [cpu, disk.device.usage]}]"
    node = enabled(tmp_path, FILLING, tiered(meters))
    node.plan.unlink()
    [note] = findings(node, about="not filled")
    assert "no look covers them" in note
    assert ": disk.device.usage." in note
    assert findings(node, about="sends no heartbeat")
    assert findings(node, about="fill=true has no effect")


def test_doctor_finds_a_sink_that_heartbeats_do_not_reach(tmp_path):
    node = enabled(tmp_path, FILLING)
    node.pipeline.write_text(node.pipeline.read_text().replace('["*"]', "[cpu]"))

    assert findings(node, about="is sent no heartbeats")[0].startswith("error")


def test_an_error_is_judged_by_the_tolerance_of_its_time_and_a_counter_by_its_rate():
    truth, tolerances = {0: 0, 10: 100, 20: 200, 30: 300}, {0: 2, 20: 4}
    answers = {0: 1, 10: 122, 20: 202}

    assert list(_errors(truth, answers, tolerances, is_counter=False)) == [0.5, 11, 0.5]
    assert list(_errors(truth, answers, tolerances, is_counter=True)) == [1, 0.475]
