import copy
from pathlib import Path

import pytest
from ceilometer import publisher
from ceilometer.sample import Sample
from oslo_config import cfg, generator

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.restore import Sink, format_sink, parse_sink

MIDNIGHT = 1_704_067_200


def sparse(kind, volume, tick, *before, every=1, **note):
    """A sample at a tick of 60 s, after the (tick, value) pairs before it."""
    points = [[each, MIDNIGHT + 60 * each, value] for each, value in before]
    note = {"format": 1, "tick": tick, "every": every, "before": points} | note
    stamp = f"2024-01-01T00:{tick:02}:00"
    return Sample("meter", kind, "B", volume, "u", "p", "r", stamp, {"host": "h", "tiered": note})


def publish(sample, options=""):
    url = f"tiered://?{options}to=test://"
    outer = publisher.get_publisher(cfg.ConfigOpts(), url, "ceilometer.sample.publisher")
    outer.publish_samples([sample])
    return outer._inner.samples


def by_minute(samples):
    return [(sample.get_iso_timestamp().minute, sample.volume) for sample in samples]


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (sparse("gauge", 9, 4, (0, 1), (2, 2)), [(1, 1), (2, 2), (3, 2), (4, 9)]),
        (sparse("cumulative", 40, 4, (0, 0), (2, 4)), [(1, 2), (2, 4), (3, 22), (4, 40)]),
        (sparse("cumulative", 1, 4, (0, 0), (2, 4)), [(1, 2), (2, 4), (4, 1)]),
        (sparse("cumulative", 2**60 + 2, 2, (0, 2**60)), [(1, 2**60 + 1), (2, 2**60 + 2)]),
        (sparse("cumulative", 40, 4, (0, 0), gaps=[[2, 3]]), [(1, 10), (4, 40)]),
        (sparse("cumulative", 70, 7, (1, 10), every=3), [(3, 30), (6, 60)]),
        (sparse("delta", 10, 3, (0, 0)), [(1, 3), (2, 4), (3, 3)]),
        (sparse("delta", 12, 3, (0, 0), gaps=[[2, 2]]), [(1, 4), (3, 8)]),
        (sparse("gauge", 9, 4, every=3), []),
    ],
)
def test_the_grid_is_restored(sample, expected):
    assert by_minute(publish(sample)) == expected


def test_a_point_between_grid_points_goes_only_to_a_sink_that_asks():
    sample = sparse("cumulative", 40, 4, (1, 10), every=3)

    assert by_minute(publish(sample, "fast=true&")) == [(3, 30), (4, 40)]
    assert by_minute(publish(sample, "sparse=m*&")) == [(3, 30)]
    assert by_minute(publish(sample, "sparse=m*&fast=true&")) == [(4, 40)]


def test_an_unrestored_delta_keeps_its_whole_volume():
    assert by_minute(publish(sparse("delta", 10, 3, (0, 0)), "sparse=*&")) == [(3, 10)]


def test_restored_points_are_marked_and_have_ids_of_their_own_and_no_note():
    samples = publish(sparse("gauge", 1, 3, (0, 1)))

    assert len({sample.id for sample in samples}) == 3
    assert [sample.resource_metadata for sample in samples] == [
        *[{"host": "h", "tiered_restored": True}] * 2,
        {"host": "h"},
    ]


def test_the_sample_is_left_as_it_was_for_the_sinks_other_publishers():
    sample = sparse("delta", 10, 3, (0, 0))
    before = copy.deepcopy(sample)

    publish(sample)

    assert sample == before


@pytest.mark.parametrize(
    "damage",
    [
        {"format": 2},
        {"every": 0},
        {"before": [[0, MIDNIGHT]]},
        {"before": [[5, MIDNIGHT, 1]]},
        {"before": [[0, 1e300, 1]]},
        {"before": "text"},
        {"tick": 10**9},
    ],
)
def test_a_sample_with_a_bad_or_newer_note_is_published_as_it_is(damage, caplog):
    sample = sparse("gauge", 9, 4, (0, 1))
    sample.resource_metadata["tiered"] |= damage

    assert publish(sample) == [sample]
    assert "without restoring" in caplog.text


def test_the_inner_url_keeps_its_own_query():
    url = "tiered://?sparse=memory.*,cpu&fast=true&to=http://u:p@host/x?a=1&to=b:c"

    assert parse_sink(url) == Sink("http://u:p@host/x?a=1&to=b:c", ("memory.*", "cpu"), True)
    assert format_sink(parse_sink(url)) == url
    assert parse_sink("tiered://?to=http://host/?a=1&to=b:c").inner == "http://host/?a=1&to=b:c"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("tiered://", "names no publisher"),
        ("tiered://?sprase=cpu&to=test://", "Change it to 'sparse'"),
        ("tiered://?fast=maybe&to=test://", "fast=true or fast=false"),
        ("tiered://?to=test://&sparse=cpu", "Move 'to=' to the end"),
        ("tiered://?to=tiered://?to=test://", "wraps another"),
    ],
)
def test_a_bad_url_names_its_fault(url, cause):
    with pytest.raises(TieredError, match=cause):
        publisher.get_publisher(cfg.ConfigOpts(), url, "ceilometer.sample.publisher")


def test_the_sample_configuration_is_up_to_date(tmp_path):
    etc = Path(__file__).parents[2] / "etc"
    fresh = tmp_path / "sample"
    settings = str(etc / "oslo-config-generator.conf")

    generator.main(["--config-file", settings, "--output-file", str(fresh)])

    assert fresh.read_text() == (etc / "ceilometer-tiered.conf.sample").read_text()
