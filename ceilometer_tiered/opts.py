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
    cfg.BoolOpt(
        "shadow",
        default=False,
        help="Poll and store everything as stock does, and only report what the plan would have "
        "saved and missed.",
    ),
    cfg.StrOpt(
        "report_folder",
        help="A folder in which each tiered pollster keeps a JSON report of its polls, calls, "
        "messages and stored points beside stock's. The same figures are logged every hour.",
    ),
]


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The entry point for oslo-config-generator."""
    return [(_GROUP, copy.deepcopy(list(_OPTS)))]


def _register(conf: cfg.ConfigOpts) -> None:
    conf.register_opts(_OPTS, _GROUP)
