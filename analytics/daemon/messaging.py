"""The messaging options of Ceilometer's own file, as the service's defaults.

RabbitMQ refuses a queue or an exchange that is declared in two ways, so both ends must agree.
"""

import os
from pathlib import Path

from oslo_config import cfg
from oslo_messaging._drivers import amqp, impl_rabbit
from oslo_messaging.notify import notifier

from ceilometer_tiered.config import parse_conf

CEILOMETER_FILES = cfg.ListOpt(
    "ceilometer_config_files",
    help="Ceilometer's configuration. Its transport URLs, control_exchange and "
    "[oslo_messaging_rabbit] hold here too, unless this file sets them. By default, the "
    "ceilometer.conf in the usual places, if this user may read it. Leave it empty for none.",
)

# oslo.messaging has no public name for these. Ceilometer reaches them in the same way.
_SHARED = {
    "oslo_messaging_rabbit": [*impl_rabbit.rabbit_opts, *amqp.amqp_opts],
    "oslo_messaging_notifications": [
        each for each in notifier._notifier_opts if each.name == "transport_url"
    ],
}
# Ceilometer's own default. With oslo.messaging's 0, fanouts cannot be streams.
_PREFETCH = 100


def unreadable_files(conf: cfg.ConfigOpts) -> list[str]:
    """Those that were not named, and that would have been read if this user could."""
    if conf.ceilometer_config_files is not None:
        return []
    return [path for path in _usual_files() if not os.access(path, os.R_OK)]


def _usual_files() -> list[str]:
    return sorted(set(cfg.find_config_files("ceilometer", "ceilometer")))


def _literal(value: object) -> object:
    """oslo.config would expand a password's $ a second time."""
    return value.replace("$", "$$") if isinstance(value, str) else value


def inherit_messaging(conf: cfg.ConfigOpts) -> None:
    files = conf.ceilometer_config_files
    if files is None:
        files = [] if unreadable_files(conf) else _usual_files()
    if not files:
        return
    theirs = cfg.ConfigOpts()
    theirs.register_opts([cfg.StrOpt("transport_url"), cfg.StrOpt("control_exchange")])
    for group, options in _SHARED.items():
        for each in (conf, theirs):
            each.register_opts(options, group)
    theirs.set_default("rabbit_qos_prefetch_count", _PREFETCH, "oslo_messaging_rabbit")
    # oslo.config adds the usual ceilometer.conf.d, as it does for the agents.
    parse_conf(theirs, list(map(Path, files)), (), "ceilometer", "ceilometer")
    for group in _SHARED:
        for name, value in theirs[group].items():
            conf.set_default(name, _literal(value), group)
    if theirs.transport_url:
        conf.set_default("transport_url", _literal(theirs.transport_url))
    if theirs.control_exchange:
        conf.set_default("exchange", theirs.control_exchange, "ledger")
