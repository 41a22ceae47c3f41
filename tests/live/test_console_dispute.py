"""A clerk settles a disputed volume in Chromium, behind a real notification agent and RabbitMQ."""

import contextlib
import time
from datetime import UTC, datetime
from unittest import mock

import oslo_messaging
from playwright.sync_api import expect

from analytics.daemon import load_config
from analytics.service.results import Paging
from analytics.service.usage.maintenance import LedgerMaintenance
from analytics.usage.calendar import Period
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY, format_time
from tests.live.stack.browser import PATIENCE, browser, chromium  # noqa: F401
from tests.live.stack.ini import write_ini
from tests.live.stack.ledger import Ledger
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program
from tests.live.stack.rabbitmq import QUORUM_QUEUES
from tests.support.waiting import wait_until

# ruff: noqa: F811

PROFILES = "profiles:\n  - {match: {meter: volume.size}, charged: true}\n"


def follow(page, name, role="link"):
    with page.expect_navigation(timeout=PATIENCE):
        page.get_by_role(role, name=name, exact=True).first.press("Enter")


def confirm(page, button, reason):
    page.get_by_label("Reason, for the record").fill(reason)
    follow(page, button, "button")


def cinder(ledger, ceilometer, rabbitmq, virtual_host):
    """Starts the notification agent, and returns a way to tell it of a volume."""
    ceilometer.use_quorum_queues(virtual_host)
    ceilometer.publish_to(ledger.publisher_url)
    (events := ceilometer.folder / "event_pipeline.yaml").write_text(
        ceilometer.pipeline_file.read_text().replace("meters:", "events:")
    )
    ceilometer.configure("DEFAULT", event_pipeline_cfg_file=events)
    ceilometer.configure("notification", pipelines=["meter", "event"])
    ceilometer.start_notification()
    conf = load_config([ledger.config_file])
    conf.set_override("control_exchange", "ceilometer")
    bus = oslo_messaging.get_notification_transport(conf, rabbitmq.transport_url + virtual_host)
    topics = [ceilometer.sample_queue.removesuffix(".sample")]
    notifier = oslo_messaging.Notifier(bus, "volume.a", "messagingv2", topics=topics)

    def tell(moment, work, size, status="available"):
        volume = {
            "volume_id": "vol",
            "display_name": "archive",
            "tenant_id": "shop",
            "user_id": "u",
        }
        now = datetime.fromtimestamp(moment, UTC).replace(tzinfo=None)
        with mock.patch("oslo_utils.timeutils.utcnow", return_value=now):
            notifier.info({}, f"volume.{work}", volume | {"size": size, "status": status})

    return tell


def test_a_disputed_row_goes_from_its_mark_to_an_unforced_close(
    supervisor, tmp_path_factory, rabbitmq, postgres, ceilometer, browser
):
    virtual_host, port = rabbitmq.new_virtual_host(), free_port()
    place = supervisor, tmp_path_factory.mktemp("ledger"), rabbitmq, postgres, virtual_host
    quick = {"fold_interval": 1, "settle_interval": 1, "grace": 0}
    with contextlib.closing(Ledger(*place, PROFILES, QUORUM_QUEUES, **quick)) as ledger:
        write_ini(ledger.config_file, ledger.sections | {"api": {"port": port}})
        command = [python_program("tierctl", "ceilometer-tiered"), "serve", "--config-file"]
        server = supervisor.start("service", [*command, ledger.config_file], ledger.folder)
        tell, usage = cinder(ledger, ceilometer, rabbitmq, virtual_host), ledger.service.usage
        calendar, url = usage.ledger.calendar, f"http://{LOOPBACK}:{port}"
        start = calendar.start(Period.MONTH, calendar.start(Period.MONTH, int(time.time())) - 1)
        month, title = calendar.name_of_month(start), f"{datetime.fromtimestamp(start, UTC):%b %Y}"

        def wait_for_quantities(expected, **asked):
            def found():
                totals = usage.page(usage.query(project=None, **asked), Paging()).items
                return [total["quantity"] for total in totals]

            wait_until(lambda: found() == expected, f"the quantities {expected}", timeout=120)

        # The notification of its resize is held up.
        tell(start + DAY, "create.end", 100)
        tell(start + 11 * DAY, "exists", 200)
        tell(start + 12 * DAY, "delete.end", 200, "deleted")
        server.wait_until_ready(lambda: answers(f"{url}/healthcheck"))
        wait_for_quantities([28_800], begin=month)
        wait_until(lambda: not usage.month(month)["waiting_for"], "the queue", timeout=120)

        page = browser.open(f"{url}/console/usage/months/{month}")
        main, billed = page.get_by_role("main"), page.get_by_role("region", name="Usage")
        expect(main).to_contain_text("1 project with marked rows")
        follow(page, "archive")
        expect(billed).to_contain_text("28,800.00 GiB-hours")
        expect(main).to_contain_text("This time is billed, at the lower of the levels around it.")
        expect(main).to_contain_text("volume.create.end")
        evidence = page.url

        follow(page, "End the resource")
        page.get_by_label("Time").fill(format_time(start + 2 * DAY))
        confirm(page, "End the resource", "The customer says so")
        expect(billed).to_contain_text("2,400.00 GiB-hours")
        expect(main).to_contain_text("Correction 1 says that it was deleted.")

        follow(page, "Corrections")
        follow(page, "Undo correction 1")
        confirm(page, "Undo it", "That was another volume")
        expect(main).to_contain_text("undone by 2")
        page.goto(evidence)
        expect(billed).to_contain_text("28,800.00 GiB-hours")

        follow(page, "Accept the mark gap")
        confirm(page, "Accept the mark", "The lower size is agreed")
        follow(page, title)
        expect(main).to_contain_text("It is ready to close.")
        follow(page, f"Close {title}")
        follow(page, "Close the month", "button")
        expect(main).to_contain_text("Closed by local")
        assert usage.month(month)["closing"]["forced_past"] == []

        tell(start + 6 * DAY, "resize.end", 200)
        wait_for_quantities([12_000], filters=[f"adjusts:{month}"])
        page.reload()
        expect(page.get_by_role("row").last).to_contain_text(
            "+12,000.00 GiB-hours 28,800.00 40,800.00 late samples, late events",
            use_inner_text=True,
        )
        follow(page, "archive")
        expect(main).to_contain_text("came after the closing")
        audit = LedgerMaintenance(ledger.service).audit(month, Selector())
        assert (audit.checksum_holds, audit.series, audit.differences) == (True, 1, [])
