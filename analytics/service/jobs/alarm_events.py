"""Aodh's notifications, by which a new alarm is protected without waiting for the next sync."""

from typing import Any

import oslo_messaging

from analytics.service.jobs.tasks import queue_alarm_syncs
from analytics.service.service import Service

# A pool has a queue of its own, so Ceilometer's notification agent still gets every event.
_POOL = "ceilometer-tiered.alarms"


def listen_for_alarms(service: Service) -> Any:
    """Start a listener, unless there are no alarms to read or no topics to listen on."""
    conf = service.context.conf
    options = conf.profiles
    roles = {source.role for source in service.context.sources.values()}
    if "alarms" not in roles or not options.alarm_topics:
        return None
    listener = oslo_messaging.get_notification_listener(
        oslo_messaging.get_notification_transport(conf, options.alarm_transport_url),
        [oslo_messaging.Target(options.alarm_exchange, topic) for topic in options.alarm_topics],
        [_AlarmEvents(service)],
        pool=_POOL,
    )
    listener.start(override_pool_size=1)
    return listener


class _AlarmEvents:
    """Notifications are not signed, so all that one does is prompt a sync with Aodh."""

    filter_rule = oslo_messaging.NotificationFilter(event_type=r"^alarm\.(creation|rule_change)$")

    def __init__(self, service: Service) -> None:
        self._service = service

    def info(self, *_notification: object) -> None:
        queue_alarm_syncs(self._service)
