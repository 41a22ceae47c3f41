"""A folder that stands for /etc/ceilometer. It has no credentials, so nothing can be reached."""

import json
from unittest import mock

import pytest

from ceilometer_tiered.bus import Broker
from tests.support.cli import invoke
from tests.support.node.broker import Queues

POLLING = """\
---
sources:
    # What the dashboards show.
    - name: some_pollsters
      interval: 300
      meters:
        - cpu  # in nanoseconds
        - memory.usage
"""
PIPELINE = """\
---
sources:
    - name: meter_source
      meters: ["*"]
      sinks: [meter_sink]
sinks:
    - name: meter_sink
      publishers:
          - gnocchi://
"""


def tiered(wrapped="[{name: a, interval: 300, meters: [cpu, memory.usage]}]", tick=300, rest=""):
    """A polling.yaml with a tiered source."""
    head = f"sources:\n- name: tiered\n  interval: {tick}\n  meters: ['tiered.*']\n"
    return f"{head}  tiered: {wrapped}\n{rest}"


def publishing_to(url):
    return PIPELINE.replace("gnocchi://", json.dumps(url))


def write_plan(path, floor=3600, expires=None, flags=()):
    """Two instances' cpu and memory.usage, in one quiet tier."""
    series = [
        {"resource_id": name, "meter": meter, "type": kind, "tier": "quiet", "tolerance": 1}
        | {"flags": list(flags)}
        for name in ("one", "two")
        for meter, kind in (("cpu", "cumulative"), ("memory.usage", "gauge"))
    ]
    tiers = [{"name": "quiet", "floor": floor}]
    plan = {"format": 1, "tick": 300, "expires": expires, "tiers": tiers, "series": series}
    path.write_text(json.dumps(plan))
    return path


class Node:
    def __init__(self, folder, polling=POLLING, pipeline=PIPELINE, conf=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.queues = Queues()
        self.queues.consumers["tiered.notifications"].append(print)
        self.polling = folder / "polling.yaml"
        self.pipeline = folder / "pipeline.yaml"
        self.plan = folder / "plan.json"
        self.config_file = folder / "ceilometer.conf"
        self.config_file.write_text(
            "[DEFAULT]\ntransport_url = fake://\n"
            f"pollsters_definitions_dirs = {folder}/pollsters.d\n"
            f"[tiered]\nplan_file = {self.plan}\n{conf}"
        )
        for path, text in ((self.polling, polling), (self.pipeline, pipeline)):
            if text is not None:
                path.write_bytes(text.encode())

    def write_plan(self, **options):
        return write_plan(self.plan, **options)

    def tierctl(self, *arguments):

        with mock.patch.object(Broker, "of", return_value=self.queues):
            return invoke(*arguments, "--config-file", self.config_file)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


def enabled(folder, url="tiered://?to=test://", polling=None, conf="", **plan):
    node = Node(folder, polling or tiered(), publishing_to(url), conf)
    node.write_plan(**plan)
    return node


def findings(node, *arguments, about=""):
    """Doctor's findings, each as one line. The exit status has to agree with them."""
    status, stdout, stderr = node.tierctl("doctor", "-f", "json", *arguments)
    rows = json.loads(stdout or pytest.fail(stderr))
    assert status == any(row["severity"] == "error" for row in rows)
    lines = ["{severity}: {what}. {remedy}".format(**row) for row in rows]
    return [line.replace(f"{node.folder}/", "") for line in lines if about in line]
