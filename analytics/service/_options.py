"""The service's own options. The API and each profile source add theirs."""

from oslo_config import cfg, types

from ceilometer_tiered._core.times import DAY, HOUR, MINUTE, WEEK
from ceilometer_tiered._delivery.bus import DEFAULT_TOPIC

CREDENTIALS = "service_credentials"
GUARDED_ROLES = ("alarms", "billing")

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
            help="Seconds between looks for series to learn: new ones, drifted ones, and those "
            "whose profile changed. With 0, nothing is learned unasked.",
        ),
        cfg.IntOpt(
            "relearn_after",
            default=WEEK,
            min=1,
            help="Seconds of full sampling before a drifted series is learned again. It doubles "
            "each time that the series swings, up to four times as long.",
        ),
        cfg.BoolOpt(
            "find_correlations",
            default=True,
            help="Look in history for meters that move together, and store only the leader whole.",
        ),
    ],
    "plans": [
        cfg.BoolOpt(
            "auto_apply", default=False, help="Apply a plan unasked if it is within the limits."
        ),
        cfg.FloatOpt(
            "auto_apply_most_missed",
            default=0.002,
            min=0,
            max=1,
            help="The most anomalies that its preview may miss, as a share of all samples.",
        ),
        cfg.FloatOpt(
            "auto_apply_most_changed",
            default=0.2,
            min=0,
            max=1,
            help="The most series that it may change, as a share. The first plan changes them all.",
        ),
        cfg.IntOpt("keep", default=20, min=2, help="How many plans are kept."),
    ],
    "profiles": [
        cfg.ListOpt(
            "absent",
            item_type=types.String(choices=GUARDED_ROLES),
            default=[],
            help="Which of alarms and billing this cloud does not have. No plan is applied until "
            "each has either a source that has synced or a place in this list.",
        ),
        cfg.IntOpt(
            "incident_duration",
            default=4 * HOUR,
            min=1,
            help="Seconds that an incident lasts, unless it says otherwise.",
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
            help="Seconds without a sync before an agent counts as silent.",
        ),
    ],
}
