"""The publisher that feeds the usage ledger, whose exactness starts at a durable queue."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from ceilometer.publisher import get_publisher
from oslo_config import cfg

from ceilometer_tiered.config.pipeline import SinkPublisher
from ceilometer_tiered.delivery.bus import USAGE_TOPIC
from ceilometer_tiered.diagnostics import Finding, Severity, describe, listing
from ceilometer_tiered.node.ledger_sink import PATIENT_RETRY, url_option
from ceilometer_tiered.node.publishers import within
from ceilometer_tiered.node.repairs import Repairs

_SEE = "as docs/billing.md shows"
# Tries are up to 30 s apart, so this many outlast a day's outage.
_FEWEST_RETRIES = 3000


def check_ledger(
    conf: cfg.ConfigOpts,
    publishers: Sequence[SinkPublisher],
    charged: Iterable[str],
    repairs: Repairs,
    timeout: float,
) -> Iterator[Finding]:
    if unsent := sorted(m for m in charged if not any(p.takes(m) for p in publishers)):
        yield Finding(
            Severity.WARNING if publishers else Severity.NOTE,
            f"the usage ledger is not sent these charged meters: {listing(unsent)}",
            f"To bill from it, send them to notifier://?topic={USAGE_TOPIC}, {_SEE}",
            repair=repairs.feeding_ledger(unsent) if publishers else None,
        )
    for publisher in publishers:
        try:
            yield from _check_queue(conf, publisher.sink().inner, repairs, timeout)
        except Exception as error:
            what = f"it is unknown whether the usage ledger's queue is durable: {describe(error)}"
            yield Finding(Severity.WARNING, what, "Check the broker, and the publisher's URL")


def _check_queue(
    conf: cfg.ConfigOpts, url: str, repairs: Repairs, timeout: float
) -> Iterator[Finding]:
    # Only the driver knows what comes of the URL's options and the file's together.
    loaded = get_publisher(conf, url, "ceilometer.sample.publisher")
    driver, queue = loaded.notifier.transport._driver, f"{url_option(url, 'topic')}.sample"
    if type(driver).__name__ != "RabbitDriver":
        what = "the usage ledger's bus is not RabbitMQ, so its durability cannot be checked"
        yield Finding(Severity.WARNING, what, "See that it keeps messages through a restart")
        return
    options = driver.conf.oslo_messaging_rabbit
    if (retry := conf.oslo_messaging_notifications.retry) < _FEWEST_RETRIES:
        # With -1, only a connection that is already open waits. A new one fails at once.
        yield Finding(
            Severity.ERROR,
            f"with [oslo_messaging_notifications] retry = {retry}, the ledger's publisher does not "
            "wait for a broker that is down, and charged samples are lost",
            f"Set it to {PATIENT_RETRY} in the notification agent's ceilometer.conf",
            repair=repairs.option("oslo_messaging_notifications", "retry", PATIENT_RETRY),
        )
    if not (options.amqp_durable_queues or options.rabbit_quorum_queue):
        yield Finding(
            Severity.ERROR,
            f"the queue {queue} is not set to be durable, so a broker's restart would lose usage",
            f"Set amqp_durable_queues=true here and in [ledger] transport_url, {_SEE}",
        )
    elif finding := within(timeout, lambda: _ask_broker(driver, queue)):
        yield finding


def _ask_broker(driver: Any, queue: str) -> Finding | None:
    import amqp
    from oslo_messaging._drivers.impl_rabbit import _get_queue_arguments

    # A listener's connection is its own, so an error on it spoils no pool.
    with closing(driver._get_connection("listen", retry=0)) as connection:
        channel = connection.channel
        quorum = connection.rabbit_quorum_queue, connection.rabbit_quorum_queue_config
        arguments = _get_queue_arguments(connection.rabbit_ha_queues, 0, *quorum, False)
        try:
            state = channel.queue_declare(queue, passive=True)
            # As the publisher does. This changes nothing, and AMQP has no other way to ask.
            channel.queue_declare(
                queue, durable=True, auto_delete=connection.amqp_auto_delete, arguments=arguments
            )
        except amqp.NotFound:
            what = f"the queue {queue} does not exist yet, so it may not turn out durable"
            return Finding(Severity.WARNING, what, "Start the service, and run this again")
        except amqp.PreconditionFailed as error:
            if "'durable'" in str(error):
                return Finding(
                    Severity.ERROR,
                    f"the broker's queue {queue} is not durable, so a restart would lose usage",
                    f"Give the ledger a new virtual host, with durable queues, {_SEE}",
                )
            return Finding(
                Severity.ERROR,
                f"the broker's queue {queue} is not of the kind that the publisher declares, so "
                f"every charged sample is refused: {describe(error)}",
                "Give the service this file in its ceilometer_config_files. Once the queue is "
                "empty, delete it and restart the service",
            )
    if not state.consumer_count:
        what = f"nothing reads the queue {queue}, where {state.message_count} messages wait"
        return Finding(Severity.WARNING, what, "Check the service's [ledger] transport_url")
    return None
