"""`tierctl setup`."""

from analytics.daemon import load_config
from tests.support.cli import error_of, output_of
from tests.support.service.api import unused_port

CEILOMETER_CONF = """\
[DEFAULT]
transport_url = rabbit://user:pa$$s@127.0.0.1:1/
[publisher]
telemetry_secret = se$$cret
[service_credentials]
auth_section = keystone
region_name = north
[keystone]
auth_type = password
auth_url = http://127.0.0.1:1/v3
password = hu$$h
"""


def test_setup_makes_the_services_configuration_from_ceilometers(tmp_path):
    (theirs := tmp_path / "ceilometer.conf").write_text(CEILOMETER_CONF)
    output = tmp_path / "etc/tiered.conf"
    command = ("setup", "--config-file", theirs, "--output", output, "--folder", tmp_path / "lib")

    key = output_of(*command, "--no-billing", "--ledger").strip()

    conf = load_config([output])
    assert conf.transport_url == conf.ledger.transport_url == "rabbit://user:pa$s@127.0.0.1:1/"
    assert (conf.ledger.telemetry_secret, conf.service_credentials.region_name) == (
        "se$cret",
        "north",
    )
    assert "password = hu$$h" in output.read_text()
    assert (conf.profiles.sources, conf.profiles.absent) == (["aodh"], ["billing"])
    assert (conf.agents.first_mode, output.stat().st_mode & 0o777) == ("shadow", 0o600)
    assert output_of(*command, "--no-billing", "--ledger").strip() == key
    assert "exists, and differs" in error_of(*command, "--no-billing")
    assert "cannot be reached" in error_of(
        *command, "--prometheus", f"http://127.0.0.1:{unused_port()}"
    )
    assert "is not one URL" in error_of(*command, "--prometheus", "localhost:9090")
    assert "metrics.yml" in error_of(*command, "--cloudkitty", tmp_path / "metrics.yml")
    output_of(*command, "--force")
    assert load_config([output]).profiles.absent == []
