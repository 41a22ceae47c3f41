"""Notifications in Aodh's form, over the real RabbitMQ."""

from contextlib import closing

import oslo_messaging
from aodh import messaging
from oslo_config import cfg

from analytics.service.jobs.worker import listen_for_alarms
from analytics.service.results import Paging
from tests.support.service.site import Site
from tests.support.waiting import wait_until


def test_a_new_alarm_prompts_a_sync_and_ceilometer_still_hears_of_it(rabbitmq, tmp_path):
    topic, url = rabbitmq.new_topic(), rabbitmq.transport_url
    (tmp_path / "aodh.conf").write_text(
        "[DEFAULT]\ncontrol_exchange = aodh\n"
        f"[oslo_messaging_notifications]\ndriver = messagingv2\ntopics = {topic}\n"
    )
    aodh = cfg.ConfigOpts()
    aodh([f"--config-file={tmp_path}/aodh.conf"])
    transport = messaging.get_transport(aodh, url, cache=False)
    notifier, heard = messaging.get_notifier(transport, "aodh.api"), []

    class Ceilometer:
        def info(self, _context, _publisher, event_type, _payload, _metadata):
            heard.append(event_type)

    site = Site(f"sqlite:///{tmp_path}/tiered.db")
    site.set("profiles", alarm_topics=[topic], alarm_transport_url=url)
    site.add_source("aodh", "alarms")
    targets = [oslo_messaging.Target("aodh", topic)]
    theirs = oslo_messaging.get_notification_listener(transport, targets, [Ceilometer()])
    theirs.start()
    ours = listen_for_alarms(site.service)
    with closing(site.service.context.database):
        try:
            for _ in range(4):
                notifier.info({}, "alarm.creation", {"alarm_id": "0b1c"})
            wait_until(lambda: site.service.jobs.page(Paging()).total, "a sync")
            wait_until(lambda: len(heard) == 4, "Ceilometer's copies")
        finally:
            for listener in (ours, theirs):
                listener.stop()
                listener.wait()
        [job] = site.service.jobs.page(Paging()).items
    assert job["arguments"] == {"sources": ["aodh"]}
