"""What agents report that they are running with."""

from dataclasses import asdict

from ceilometer_tiered.delivery import RunningPipeline, RunningPoller, RunningPublisher
from tests.support.service.site import NOON


def poller(host, started=NOON, keys=("key",), **rest):
    intervals = {"cpu": 300, "vcpus": 300}
    return asdict(RunningPoller(host, "1", started, 300, intervals, keys=keys, **rest))


def pipeline(host, *publishers, started=NOON, workers=1, consumers=None):
    """Each publisher is one, or the URL of one that takes every meter."""
    running = tuple(
        RunningPublisher("sink", each, (("*",),)) if isinstance(each, str) else each
        for each in publishers
    )
    return RunningPipeline(host, "1", started, 60, workers, consumers, running)
