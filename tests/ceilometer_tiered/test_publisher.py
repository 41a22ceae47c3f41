from pathlib import Path

import pytest
from ceilometer import publisher
from oslo_config import cfg, generator

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.sink import Sink, format_sink, parse_sink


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
