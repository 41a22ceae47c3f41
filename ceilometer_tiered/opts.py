"""The options in ceilometer.conf."""

import copy

from oslo_config import cfg

from ceilometer_tiered.delivery.bus import DEFAULT_TOPIC

__all__ = ["list_opts", "register_opts"]

_GROUP = "tiered"
_OPTS = [
    cfg.StrOpt(
        "plan_file",
        default="/etc/ceilometer/tiered-plan.json",
        help="The plan that the tiered pollsters obey, as written by 'tierctl learn'. It is read "
        "again whenever it changes. While it is missing, broken or expired, every wrapped meter "
        "is polled at its default interval.",
    ),
    cfg.ListOpt(
        "service_keys",
        default=[],
        help="The analytics service's public key, as 'tierctl status' shows it. When it is set, "
        "plans and overrides come from the service over the message bus, and plan_file is not "
        "read. Notification agents need it too, to report their pipelines. List two keys while "
        "moving to another service.",
    ),
    cfg.ListOpt(
        "groups",
        default=[],
        help="Groups that this host is in, for --group in 'tierctl live' and 'tierctl shadow'.",
    ),
    cfg.StrOpt(
        "transport_url",
        secret=True,
        help="The message bus that the service is on, if it is not [DEFAULT] transport_url.",
    ),
    cfg.StrOpt("topic", default=DEFAULT_TOPIC, help="The service's topic on the message bus."),
    cfg.IntOpt(
        "sync_interval",
        default=60,
        min=1,
        help="Seconds between reports to the service, each of which renews the plan. Changes are "
        "also announced as they happen.",
    ),
    cfg.StrOpt(
        "state_folder",
        default="/var/lib/ceilometer/tiered",
        help="Where the last good plan from the service is kept, for the next start. While it has "
        "a file named 'suspended', agents poll as stock does.",
    ),
    cfg.BoolOpt(
        "watch",
        default=True,
        help="Under libvirt, read every instance with one call. Otherwise stock's pollsters ask "
        "for each instance, which gives the same samples for more CPU.",
    ),
    cfg.BoolOpt(
        "skip_polls",
        default=False,
        help="Let the plan poll a quiet series as seldom as its tier's floor. A skipped gauge "
        "repeats its last value. A counter is skipped only if every publisher that gets it has it "
        "in sparse=. Alarmed and charged series stay exact.",
    ),
    cfg.BoolOpt(
        "shadow",
        default=False,
        help="Send every reading exactly, and only report what skipped polls and aggregated "
        "storage would have saved and lost. This outranks 'tierctl live'.",
    ),
    cfg.StrOpt(
        "report_folder",
        help="A folder in which each tiered pollster keeps a JSON report of its readings, "
        "messages and bytes beside stock's. The same figures are logged every hour.",
    ),
]


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The entry point for oslo-config-generator."""
    return [(_GROUP, copy.deepcopy(list(_OPTS)))]


def register_opts(conf: cfg.ConfigOpts) -> None:
    conf.register_opts(_OPTS, _GROUP)
