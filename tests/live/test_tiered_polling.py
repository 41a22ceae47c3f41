"""The plugin and the publisher inside the stock agents, from qemu guests to Gnocchi."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from ceilometer import publisher, service
from ceilometer.sample import Sample

from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.restore import Point
from ceilometer_tiered.core.restore._note import Note
from tests.support.node.live import obey, poll, report, seconds, waits
from tests.support.plans import assign_stock
from tests.support.waiting import wait_until

# In nanoseconds a second: well above a quiet guest's noise, and within its reach on a busy host.
TOLERANCE = 1.5e8


def wait_for_samples(ceilometer, guest, count, meter="cpu"):
    wait_until(lambda: len(ceilometer.samples(meter, guest.uuid)) >= count, f"{count} of {meter}")
    return ceilometer.samples(meter, guest.uuid)


def test_two_instances_reach_gnocchi_on_different_schedules(ceilometer, hypervisor, gnocchi):
    quiet, busy = hypervisor.boot(), hypervisor.boot()
    series = assign_stock(quiet.uuid, "cpu", tolerance=TOLERANCE)
    obey(
        ceilometer, series | assign_stock(busy.uuid, "cpu", tier="busy", tolerance=TOLERANCE), 1, 5
    )
    poll(ceilometer, "cpu", tick=1)
    ceilometer.publish_to(f"tiered://?sparse=cpu&to={ceilometer.gnocchi_publisher(1, 10)}")
    ceilometer.start_notification()
    ceilometer.start_polling()

    wait_until(lambda: len(gnocchi.measures(quiet.uuid, "cpu")) >= 5, "the quiet guest's points")

    def spacing(guest):
        times = [time for time, _ in gnocchi.measures(guest.uuid, "cpu")][1:]
        return (times[-1] - times[0]).total_seconds() / (len(times) - 1)

    assert spacing(quiet) == pytest.approx(5, abs=0.7)
    assert spacing(busy) == pytest.approx(1, abs=0.2)


def test_rate_mean_has_every_point_and_the_right_total_through_a_burst(
    ceilometer, hypervisor, gnocchi
):
    grid = 3
    guest = hypervisor.boot()
    obey(ceilometer, assign_stock(guest.uuid, "cpu", tolerance=TOLERANCE), grid, 4 * grid)
    poll(ceilometer, "cpu", tick=1, interval=grid)
    ceilometer.publish_to(
        f"tiered://?to={ceilometer.gnocchi_publisher(grid, back_window=8)}",
        f"tiered://?to={ceilometer.file_publisher('restored')}",
        ceilometer.file_publisher(),
    )
    ceilometer.start_notification()
    agent = ceilometer.start_polling()
    wait_for_samples(ceilometer, guest, 4)
    guest.set_load(1)

    def in_burst():
        return waits(ceilometer.samples("cpu", guest.uuid))[-3:] == [1, 1, 1]

    def back_on_the_floor():
        return waits(ceilometer.samples("cpu", guest.uuid))[-1] > grid

    wait_until(in_burst, "a burst")
    guest.set_load(0.03)
    wait_until(back_on_the_floor, "the burst to end")
    assert agent.stop() == 0
    wait_for_samples(ceilometer, guest, report(ceilometer)["tiered"]["messages"])

    # The very first poll may fall between two grid points.
    stock_points = report(ceilometer)["stock"]["polls"] - 1
    wait_until(
        lambda: len(ceilometer.samples("cpu", guest.uuid, "restored")) >= stock_points,
        "a point for each of stock's",
    )
    restored = ceilometer.samples("cpu", guest.uuid, "restored")
    buckets = {int(time // grid) for time in seconds(restored)}
    wait_until(lambda: len(gnocchi.measures(guest.uuid, "cpu")) == len(buckets), "Gnocchi")
    means = [value for _, value in gnocchi.measures(guest.uuid, "cpu")]
    rates = [value for _, value in gnocchi.measures(guest.uuid, "cpu", "rate:mean")]

    assert 4 * grid in waits(ceilometer.samples("cpu", guest.uuid))
    assert set(waits(restored)) == {grid}
    assert len(rates) == len(restored) - 1
    assert sum(rates) == pytest.approx(restored[-1]["volume"] - restored[0]["volume"])
    assert rates == pytest.approx([b - a for a, b in pairwise(means)])


@pytest.mark.parametrize("order", ["in order", "reversed"])
def test_gnocchi_has_every_rate_when_sparse_samples_come_one_at_a_time(
    ceilometer, gnocchi, order, monkeypatch
):
    monkeypatch.setattr("oslo_log.log.setup", lambda *_: None)
    conf = service.prepare_service(["test"], [str(ceilometer.config_file)])
    url = f"tiered://?to={ceilometer.gnocchi_publisher(300, back_window=40)}"
    outer = publisher.get_publisher(conf, url, "ceilometer.sample.publisher")
    start = datetime.now(UTC).replace(minute=0, second=7, microsecond=0) - timedelta(hours=4)
    resource = f"counter-{order[0]}"

    def sample(tick):
        before = (Point(tick - 12, start.timestamp() + 300 * (tick - 12), (tick - 12) * 1000),)
        note = Note(tick, 1, before if tick else ())
        metadata = {"display_name": "vm", "host": "h", "flavor": {"id": "1", "name": "f"}}
        stamp = (start + timedelta(seconds=300 * tick)).isoformat()
        noted = metadata | {"tiered": note.encode()}
        return Sample("cpu", Kind.CUMULATIVE, "ns", tick * 1000, "u", "p", resource, stamp, noted)

    for tick in (0, 12, 24, 36) if order == "in order" else (36, 24, 12, 0):
        outer.publish_samples([sample(tick)])
        gnocchi.measures(resource, "cpu", refresh=True)

    assert [value for _, value in gnocchi.measures(resource, "cpu", "rate:mean")] == [1000] * 36


def test_the_agent_polls_on_without_its_plan_or_its_broker(ceilometer, hypervisor, rabbitmq):
    guest = hypervisor.boot()
    series = assign_stock(guest.uuid, "cpu", tolerance=TOLERANCE)
    plan = obey(ceilometer, series, 1, 4)
    # By default the stock agent waits for the broker for ever, with or without the plugin.
    ceilometer.configure("oslo_messaging_notifications", retry=0)
    poll(ceilometer, "cpu", tick=1)
    ceilometer.publish_to(ceilometer.file_publisher())
    ceilometer.start_notification()
    agent = ceilometer.start_polling()

    def wait_for_waits(expected):
        since = len(ceilometer.samples("cpu"))
        wait_until(
            lambda: waits(ceilometer.samples("cpu")[since:])[-len(expected) :] == expected,
            f"waits of {expected} s",
        )

    wait_for_waits([4])
    plan.write_text(plan.read_text()[:100])
    wait_for_waits([1, 1, 1])
    obey(ceilometer, series, 1, 4)
    wait_for_waits([4])
    plan.unlink()
    wait_for_waits([1, 1, 1])

    rabbitmq.kill()
    polls = report(ceilometer)["tiered"]["polls"]
    wait_until(lambda: report(ceilometer)["tiered"]["polls"] >= polls + 3, "polls with no broker")
    rabbitmq.start()
    wait_for_waits([1, 1, 1])

    assert "not valid JSON" in agent.log()
    assert "cannot be read" in agent.log()


def test_power_state_and_the_exporter_follow_a_skipped_instance(ceilometer, hypervisor, prometheus):
    kept, deleted = hypervisor.boot(), hypervisor.boot()
    meters = ("cpu", "power.state")
    series = {}
    for guest in (kept, deleted):
        series |= assign_stock(guest.uuid, *meters, tolerance=TOLERANCE)
    obey(ceilometer, series, 1, 86_400)
    poll(ceilometer, *meters, tick=1)
    server = prometheus(ceilometer.enable_exporter())
    ceilometer.start_polling()

    def states():
        found = server.query("ceilometer_power_state")
        return {labels["resource"]: state for labels, state in found}

    wait_until(lambda: report(ceilometer).get("stock", {}).get("calls", 0) >= 10, "five ticks")
    wait_until(lambda: states() == {kept.uuid: 1, deleted.uuid: 1}, "both guests")
    assert report(ceilometer)["tiered"]["calls"] <= 3

    kept.pause()
    deleted.destroy()

    wait_until(lambda: states() == {kept.uuid: 3}, "the paused guest alone", timeout=20)
