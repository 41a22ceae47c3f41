"""The service's own options. The API and each profile source add theirs."""

from oslo_config import cfg, types

from ceilometer_tiered.core.times import DAY, HOUR, MINUTE
from ceilometer_tiered.delivery.bus import DEFAULT_TOPIC, USAGE_TOPIC

CREDENTIALS = "service_credentials"
REQUIRED_ROLES = ("alarms", "billing")
# A bus within the process. oslo.messaging's own default is a broker on this host, as guest.
NO_BUS = "fake://"

OPTIONS: dict[str, list[cfg.Opt]] = {
    "database": [
        cfg.StrOpt(
            "connection",
            default="sqlite:///ceilometer-tiered.db",
            secret=True,
            help="An SQLAlchemy URL for SQLite, PostgreSQL or MariaDB.",
        ),
    ],
    "history": [
        cfg.ListOpt(
            "locations",
            default=["gnocchi:"],
            secret=True,
            help="Where history is read: 'gnocchi:', a Prometheus URL, files or folders.",
        ),
        cfg.StrOpt("cache_folder", help="Where history is cached, so that only the new is read."),
    ],
    "learning": [
        cfg.StrOpt("preset", default="balanced", help="A preset's name, or a preset file."),
        cfg.StrOpt("policies", help="The profile-to-policy mapping, if not the shipped one."),
        cfg.IntOpt(
            "interval",
            default=DAY,
            min=0,
            help="Seconds between runs of learning, for new series, those that are due, and those "
            "whose profile changed. With 0, learning runs only on request.",
        ),
        cfg.BoolOpt(
            "find_correlations",
            default=False,
            help="Search history for meters that move together, and give up detail of the "
            "followers, by storing them aggregated.",
        ),
    ],
    "plans": [
        cfg.BoolOpt(
            "auto_apply",
            help="Apply a plan automatically if it is within the limits. Unless this is set, a "
            "plan applies by itself as long as no detail is given up, and none has been rolled "
            "back.",
        ),
        cfg.FloatOpt(
            "auto_apply_most_missed",
            default=0.002,
            min=0,
            max=1,
            help="Where detail is given up, the share of samples that may be wrong.",
        ),
        cfg.FloatOpt(
            "auto_apply_most_changed",
            default=0.2,
            min=0,
            max=1,
            help="The most series that it may change, as a share. The first plan changes them all.",
        ),
        cfg.IntOpt("keep", default=20, min=2, help="How many plans are kept."),
        cfg.IntOpt(
            "keep_audit",
            default=400,
            min=1,
            help="Days for which the audit trail and savings are kept.",
        ),
    ],
    "profiles": [
        cfg.ListOpt(
            "absent",
            item_type=types.String(choices=REQUIRED_ROLES),
            default=[],
            help="Which of alarms and billing this cloud does not have. No detail is given up "
            "until each has either a source that has synced or a place in this list.",
        ),
        cfg.IntOpt(
            "incident_duration",
            default=4 * HOUR,
            min=1,
            help="Seconds that an incident lasts, unless it says otherwise.",
        ),
        cfg.ListOpt(
            "alarm_topics",
            default=["notifications"],
            help="Aodh's [oslo_messaging_notifications] topics. An alarm that is announced there "
            "is read at once. With none, alarms are read only at their source's interval.",
        ),
        cfg.StrOpt("alarm_exchange", default="aodh", help="Aodh's control_exchange."),
        cfg.StrOpt(
            "alarm_transport_url",
            secret=True,
            help="The message bus of Aodh's notifications, if it is not the agents'.",
        ),
    ],
    "ledger": [
        cfg.StrOpt(
            "transport_url",
            secret=True,
            help="The message bus that pipeline.yaml sends charged samples to. Without it, the "
            "ledger takes none.",
        ),
        cfg.StrOpt("topic", default=USAGE_TOPIC, help="As in that publisher's topic=."),
        cfg.StrOpt("exchange", default="ceilometer", help="Ceilometer's control_exchange."),
        cfg.StrOpt(
            "telemetry_secret",
            secret=True,
            help="Ceilometer's [publisher] telemetry_secret. If it is given, samples that are "
            "not signed with it are set aside.",
        ),
        cfg.StrOpt(
            "time_zone",
            default="UTC",
            help="The zone of billing periods. It cannot change once there is usage.",
        ),
        cfg.IntOpt(
            "interval", default=5 * MINUTE, min=1, help="Seconds between a charged series' samples."
        ),
        cfg.Opt(
            "intervals",
            type=types.Dict(types.Integer(min=1)),
            default={},
            help="The same for meters that differ, by glob, as in volume.size:3600,image.*:600.",
        ),
        cfg.ListOpt(
            "metadata",
            default=[],
            help="Keys of samples' metadata, such as volume_type, by which usage can be grouped "
            "and filtered from then on.",
        ),
        cfg.ListOpt(
            "resource_types",
            default=[],
            help="Files that extend the shipped table of resource types.",
        ),
        cfg.IntOpt(
            "fold_interval", default=5 * MINUTE, min=1, help="Seconds between updates of totals."
        ),
        cfg.IntOpt(
            "settle_interval",
            default=HOUR,
            min=1,
            help="Seconds between updates of p95, of classes at a URL, and of adjustments.",
        ),
        cfg.IntOpt(
            "grace", default=DAY, min=0, help="Seconds after a month ends before it can be closed."
        ),
        *(
            cfg.IntOpt(f"keep_{name}", default=days, min=0, help=f"Days {meaning}.")
            for name, days, meaning in (
                ("late", 35, "after its closing in which a month can still be adjusted"),
                ("hours", 92, "for which a closed month keeps its hours"),
                ("days", 400, "for which a closed month keeps its days"),
                ("months", 1827, "for which a closed month is kept"),
                ("evidence", 1827, "for which samples are kept where a profile asks for evidence"),
                ("set_aside", 92, "for which an unreadable message is kept"),
            )
        ),
    ],
    "agents": [
        cfg.StrOpt("topic", default=DEFAULT_TOPIC, help="As in the agents' [tiered] topic."),
        cfg.IntOpt(
            "lease",
            default=4 * HOUR,
            min=1,
            help="Seconds for which each sync renews an agent's plan. An agent that has not heard "
            "from the service for this long polls as stock does.",
        ),
        cfg.IntOpt(
            "silent_after",
            default=10 * MINUTE,
            min=1,
            help="Seconds without a sync before an agent counts as silent, unless two of its "
            "default intervals are less.",
        ),
        cfg.IntOpt(
            "forget_after",
            default=30 * DAY,
            min=HOUR,
            help="Seconds without a sync before an agent counts as retired, and is forgotten.",
        ),
        cfg.StrOpt(
            "first_mode",
            default="live",
            choices=("shadow", "live"),
            help="The mode of a host until 'tierctl live' or 'tierctl shadow' names it. In shadow "
            "mode it gives up no detail, and only counts what that would save and cost.",
        ),
        cfg.IntOpt(
            "check_interval",
            default=MINUTE,
            min=1,
            help="Seconds between checks of the broker and Gnocchi, and of a reading that it took.",
        ),
        cfg.IntOpt(
            "longest_delay",
            default=2 * MINUTE,
            min=1,
            help="Seconds that a sample may take from its agent to a reader of Gnocchi.",
        ),
    ],
}
