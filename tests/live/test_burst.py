"""A real guest's short burst, from libvirt through the agents to a Gnocchi with the add-on."""

import json
import time
from itertools import pairwise

from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.gnocchi import Gnocchi
from tests.support.node.live import poll
from tests.support.node.plans import plan_of
from tests.support.waiting import wait_until

TICK, INTERVAL = 2, 10


def peak_rate(points):
    """In nanoseconds of CPU a second."""
    return max((b - a) / (then - at).total_seconds() for (at, a), (then, b) in pairwise(points))


def test_a_burst_in_a_window_shows_at_the_tick_and_changes_none_of_stocks_points(
    tmp_path_factory, supervisor, postgres, keystone, rabbitmq, hypervisor, gnocchi
):
    folder = tmp_path_factory.mktemp("gnocchi")
    ours = Gnocchi(supervisor, folder, postgres, keystone, "burst", with_add_on=True)
    ours.start()
    with ours.in_own_region():
        guest, folder = hypervisor.boot(load=0), tmp_path_factory.mktemp("ceilometer")
        agents = Ceilometer(supervisor, folder, rabbitmq, keystone, ours, hypervisor)
        plan = plan_of([(guest.uuid, "cpu", "busy")], tick=TICK)
        (folder / "plan.json").write_text(json.dumps(plan))
        agents.configure("tiered", plan_file=folder / "plan.json")
        agents.configure("service_credentials", region_name=ours.region)
        poll(agents, "cpu", tick=TICK, interval=INTERVAL)
        sink = agents.gnocchi_publisher(INTERVAL)
        agents.publish_to(f"tiered://?to={sink}", agents.file_publisher())
        agents.start_notification()
        agents.start_polling()

        def points(granularity, **query):
            options = {"granularity": granularity, "refresh": True, **query}
            return ours.measures(guest.uuid, "cpu", **options)

        def wait_for_samples(more):
            count = len(agents.samples("cpu")) + more
            wait_until(lambda: len(agents.samples("cpu")) >= count, "stock's samples")

        wait_for_samples(3)
        start = agents.samples("cpu")[-1]["timestamp"]
        guest.set_load(0.9)
        time.sleep(TICK)
        guest.set_load(0)
        wait_for_samples(2)

        # The control is a stock Gnocchi, given the samples that an ordinary publisher got.
        samples = agents.samples("cpu")
        metric = gnocchi.client.metric.create(archive_policy_name=gnocchi.archive_policy(INTERVAL))
        measures = [{"timestamp": each["timestamp"], "value": each["volume"]} for each in samples]
        gnocchi.client.metric.add_measures(metric["id"], measures)
        stock = gnocchi.measures(None, metric["id"], refresh=True)
        assert len(stock) >= 4
        assert points(INTERVAL)[: len(stock) - 1] == stock[:-1]
        assert peak_rate(points(TICK, start=start)) > 1.5 * peak_rate(points(INTERVAL, start=start))
