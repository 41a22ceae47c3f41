"""A controller that is also a compute node, and a second compute node, each with one guest."""

import time
import uuid

import requests

from tests.live.stack.node import COMPUTE, NOTIFICATION, SERVICE, Node
from tests.live.stack.ports import LOOPBACK, free_port
from tests.support.waiting import wait_until

METERS = ("vcpus", "power.state")
# Those come in one call with `cpu`, a counter, which Gnocchi must have at every interval.
SKIPPABLE = "memory.resident"


class Cloud:
    """Options come through oslo.config's variables, so that the files are stock's and setup's."""

    def __init__(self, supervisor, folders, servers, gnocchi, hypervisors, interval, delay):
        self.gnocchi, self.interval = gnocchi, interval
        port, topic = free_port(), servers.rabbitmq.new_topic()
        self.variables = {
            "TIERED_URL": f"http://{LOOPBACK}:{port}",
            "OS_API__PORT": port,
            "OS_TIERED__TOPIC": f"{topic}-rpc",
            "OS_AGENTS__CHECK_INTERVAL": 2,
            "OS_AGENTS__LONGEST_DELAY": delay,
        }
        self.policy = f"rollout-{uuid.uuid4()}"
        definition = [{"granularity": interval, "points": 10_000}]
        gnocchi.client.archive_policy.create(
            {"name": self.policy, "aggregation_methods": ["mean"], "definition": definition}
        )
        self.guests = [each.boot(load=0) for each in hypervisors]
        self.nodes = []
        for number, hypervisor in enumerate(hypervisors, 1):
            stack = (servers.rabbitmq, servers.keystone, gnocchi, hypervisor)
            units = [COMPUTE, *[SERVICE, NOTIFICATION] * (number == 1)]
            node = Node(supervisor, folders.mktemp("node"), stack, units, self.variables)
            files = node.ceilometer
            files.sample_queue = f"{topic}.sample"
            files.configure("DEFAULT", host=f"compute-{number}")
            files.configure("oslo_messaging_notifications", topics=topic)
            files.configure("service_credentials", region_name=gnocchi.region)
            files.poll(*METERS, SKIPPABLE, "cpu", interval=interval)
            # On a busy machine, a backlog would otherwise make the stock publisher drop samples.
            files.configure("DEFAULT", max_parallel_requests=2)
            options = f"archive_policy={self.policy}&enable_filter_project=false&timeout=60"
            files.publish_to(f"gnocchi://?{options}")
            self.nodes.append(node)
        self.controller = self.nodes[0]

    def get(self, path):
        return requests.get(f"{self.variables['TIERED_URL']}/v1/{path}", timeout=60).json()

    def agents(self):
        return {each["name"].partition("/")[0]: each for each in self.get("agents")["items"]}

    def saved(self, host, work):
        agent = self.agents().get(host)
        return (agent and agent["saved"][work]) or 0

    def wait_until_sound(self, timeout=120):
        def is_sound():
            self.status = self.get("status")
            return not self.status["problems"] and self.status["readings"]["state"] == "complete"

        try:
            wait_until(is_sound, "a status with no problem", timeout, interval=1)
        except TimeoutError as error:
            raise AssertionError(self.status["warnings"]) from error

    def times(self, guest, meter):
        return {at.timestamp() for at, _ in self.gnocchi.measures(guest.uuid, meter)}

    def wait_for_points(self, meter=METERS[0]):
        now = time.time()
        for guest in self.guests:
            wait_until(
                lambda guest=guest: max(self.times(guest, meter), default=0) > now,
                f"a new point of {guest.name}",
                timeout=120,
            )
