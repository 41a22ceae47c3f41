"""Messaging options from Ceilometer's file. tests/live has a broker to declare queues on."""

import oslo_messaging
import pytest
from oslo_config import cfg

from analytics.daemon import load_config
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery.bus import rpc_transport

THEIRS = """\
[DEFAULT]
transport_url = rabbit://u:pa$$word@bus.invalid/
control_exchange = telemetry
log_dir = /var/log/ceilometer
[oslo_messaging_rabbit]
rabbit_quorum_queue = true
use_queue_manager = true
heartbeat_rate = 5
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(cfg, "_get_config_dirs", lambda project=None: [str(tmp_path / project)])
    (tmp_path / "ceilometer").mkdir()
    (tmp_path / "ceilometer/ceilometer.conf").write_text(THEIRS)

    def load(own=""):
        (tmp_path / "own.conf").write_text(own)
        return load_config([tmp_path / "own.conf"])

    return load


def test_the_bus_is_ceilometers_unless_our_own_file_says_otherwise(load):
    conf = load("[oslo_messaging_rabbit]\nheartbeat_rate = 7\n")

    assert oslo_messaging.TransportURL.parse(conf).hosts[0].password == "pa$word"
    assert conf.ledger.exchange == "telemetry"
    assert conf.oslo_messaging_rabbit.rabbit_quorum_queue
    assert conf.oslo_messaging_rabbit.heartbeat_rate == 7
    assert conf.log_dir is None


def test_an_empty_list_takes_nothing(load):
    assert load("[DEFAULT]\nceilometer_config_files =\n").transport_url == "fake://"


def test_a_named_file_must_be_readable(load, tmp_path):
    with pytest.raises(TieredError, match=r"cannot be read.*elsewhere"):
        load(f"[DEFAULT]\nceilometer_config_files = {tmp_path}/elsewhere.conf\n")


def test_two_programs_of_one_name_get_different_reply_queues(load):
    drivers = [rpc_transport(load())._driver for _ in range(2)]

    assert not any(each.conf.oslo_messaging_rabbit.use_queue_manager for each in drivers)
    assert len({each._get_reply_queue_name() for each in drivers}) == 2
