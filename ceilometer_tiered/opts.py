"""The options in ceilometer.conf."""

import copy

from oslo_config import cfg

_GROUP = "tiered"
_OPTS = [
    cfg.StrOpt(
        "plan_file",
        default="/etc/ceilometer/tiered-plan.json",
        help="The plan that the tiered pollsters obey, as written by 'tierctl learn'. It is read "
        "again whenever it changes. While it is missing, broken or expired, every wrapped meter "
        "is polled at its default interval.",
    ),
]


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The entry point for oslo-config-generator."""
    return [(_GROUP, copy.deepcopy(list(_OPTS)))]


def _register(conf: cfg.ConfigOpts) -> None:
    conf.register_opts(_OPTS, _GROUP)
