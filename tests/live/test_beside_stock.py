"""The rollout page's first step beside a stock control, on the same guests, with nothing else.

Two agents never poll at the same instant. So the guests run only between polls, and the agents
only for a poll, and then every value can be compared to the last bit.
"""

import contextlib
import json
import os
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.live.stack.node import COMPUTE, NOTIFICATION, Node
from tests.support.manual import commands
from tests.support.node.live import seconds
from tests.support.waiting import wait_until

INTERVAL = 10
METERS = (
    *("cpu", "vcpus", "power.state"),
    *("disk.device.read.bytes", "disk.device.capacity", "network.outgoing.bytes"),
)


class Site:
    """Two compute nodes and their Gnocchi. The first also has the notification agent."""

    def __init__(self, supervisor, folders, servers, gnocchi, hypervisors):
        self.gnocchi, self.topic, self.nodes = gnocchi, servers.rabbitmq.new_topic(), []
        for number, hypervisor in enumerate(hypervisors, 1):
            stack = (servers.rabbitmq, servers.keystone, gnocchi, hypervisor)
            units = [COMPUTE, *[NOTIFICATION] * (number == 1)]
            self.nodes.append(node := Node(supervisor, folders.mktemp("node"), stack, units, {}))
            files = node.ceilometer
            files.sample_queue = f"{self.topic}.sample"
            files.configure("DEFAULT", host=f"compute-{number}")
            files.configure("oslo_messaging_notifications", topics=self.topic)
            files.configure("service_credentials", region_name=gnocchi.region)
            files.configure("tiered", report_folder=files.folder)
            files.poll(*METERS, interval=INTERVAL)
            # A sink's publishers run in turn, so what is in the file has been given to Gnocchi.
            url = f"{files.gnocchi_publisher(INTERVAL)}&timeout=60"
            files.publish_to(url, files.file_publisher())

    def signal(self, number):
        for node in self.nodes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(node.processes[COMPUTE].pid, number)

    def samples(self, since):
        found = self.nodes[0].ceilometer.samples()
        taken = [each for each, at in zip(found, seconds(found), strict=True) if at >= since]
        # An agent that was stopped in the middle of a poll ends that one too.
        timeless = (each | {"id": None, "timestamp": None} for each in taken)
        return {json.dumps(each, sort_keys=True) for each in timeless}

    def answers(self, series, project, start):
        """What Watcher, a dashboard's sum and a listing of resources get."""
        client, found = self.gnocchi.client, {}
        for resource, meter in series:
            found[resource, meter] = self.gnocchi.measures(
                resource, meter, start=start, refresh=True
            )
        total = client.aggregates.fetch(
            "(aggregate sum (metric cpu rate:mean))",
            search=f"project_id='{project}'",
            resource_type="instance",
            start=start + INTERVAL,
            needed_overlap=0,
        )
        found["sum"] = total["measures"]["aggregated"]
        for each in client.resource.search("instance", f"project_id='{project}'"):
            found[each["id"]] = each["host"], each["flavor_name"], each["display_name"]
        return found


def test_every_reader_gets_stocks_points_through_every_event(
    tmp_path_factory, supervisor, servers, rabbitmq, gnocchi, own_gnocchi, hypervisor,
    second_hypervisor, aodh,
):  # fmt: skip
    hosts, project = (hypervisor, second_hypervisor), uuid.uuid4().hex
    ours, stock = sites = [
        Site(supervisor, tmp_path_factory, servers, each, hosts) for each in (gnocchi, own_gnocchi)
    ]
    first, quiet = (hypervisor.boot(project=project, hotplug=True) for _ in range(2))
    # Its number, and so its name on the other host, is one that the first host's do not have.
    guests = [first, quiet, second_hypervisor.boot(project=project, number=1000)]
    series, each = set(), len(METERS)

    def pause():
        for guest in guests:
            if guest.domain.isActive():
                guest.pause()

    def start(node, is_ours):
        if is_ours:
            node.follow(commands("rollout.md", "1. Enable each node")[0])
        else:
            node.systemctl("restart", NOTIFICATION, COMPUTE)

    def start_all():
        started = time.time()
        with ThreadPoolExecutor() as threads:
            list(threads.map(start, [*ours.nodes, *stock.nodes], [True, True, False, False]))
        for site in sites:
            wait_until(lambda site=site: len(site.samples(started)) >= 3 * each, "the first polls")
            site.signal(signal.SIGSTOP)
        # So that every agent is overdue.
        time.sleep(INTERVAL)
        return poll(3 * each)

    def poll(expected):
        """Let every agent poll in the next bucket, and return when that began."""
        bucket = (int(time.time()) // INTERVAL + 1) * INTERVAL
        time.sleep(bucket + 0.05 - time.time())

        def arrived():
            return all(len(site.samples(bucket)) >= expected for site in sites)

        for site in sites:
            site.signal(signal.SIGCONT)
        wait_until(lambda: arrived() or time.time() > bucket + INTERVAL * 0.9, "the polls")
        for site in sites:
            site.signal(signal.SIGSTOP)
        wait_until(arrived, "their samples")
        assert ours.samples(bucket) == stock.samples(bucket)
        series.update((s["resource_id"], s["name"]) for s in map(json.loads, stock.samples(bucket)))
        return bucket

    def compare(since):
        answers = ours.answers(series, project, since)
        assert answers == stock.answers(series, project, since)
        return answers

    def after(*events, expected):
        for guest in guests:
            guest.resume()
            guest.set_load(0.5)
        time.sleep(0.3)
        for event in events:
            event()
        pause()
        poll(expected)
        return compare(began)

    pause()
    aodh.evaluate()
    began = start_all()

    # A rate needs two buckets in a row.
    answers = wait_until(lambda: (found := after(expected=3 * each))["sum"] and found, "a rate")
    assert answers["sum"][-1][2] > 0
    rule = {"metric": "vcpus", "resource_type": "instance", "resource_id": quiet.uuid}
    rule |= {"aggregation_method": "mean", "granularity": INTERVAL, "evaluation_periods": 1}
    rule |= {"comparison_operator": "ge"}
    aodh.create_alarm("new", "gnocchi_resources_threshold", rule | {"threshold": 1})
    assert aodh.evaluate() == {"new": "alarm"}

    after(first.stop, first.start, lambda: first.attach_disk("vdb"), expected=3 * each + 2)
    assert after(lambda: first.resize("m1.large"), expected=3 * each)[first.uuid][1] == "m1.large"
    moved = after(lambda: first.migrate(second_hypervisor), expected=3 * each)
    assert moved[first.uuid][0] != answers[first.uuid][0]
    guests.remove(first)
    after(first.stop, expected=2 * each)

    for node in ours.nodes:
        report = node.ceilometer.report()
        assert (report["batches"]["state"], report["watch"]["state"]) == ("on", "on")
        assert report["batches"]["sent"] >= 6

    def reconnected():
        queues = (f"{ours.topic}.sample", f"tiered.{ours.topic}.sample", f"{stock.topic}.sample")
        return all(map(rabbitmq.consumers, queues))

    rabbitmq.kill()
    rabbitmq.start()
    wait_until(reconnected, "the notification agents", timeout=120)
    answers = after(expected=2 * each)
    assert len(answers[quiet.uuid, "vcpus"]) >= 7

    for node in (*ours.nodes, *stock.nodes):
        for unit in list(node.processes):
            node.processes.pop(unit).kill()
    assert compare(began) == answers
    first.start()
    guests.append(first)
    pause()
    began = start_all()
    assert len(after(expected=3 * each)[quiet.uuid, "cpu"]) == 2
