"""Doctor's checks, for a pipeline that a notification agent has reported to the service."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analytics.rollout._doctor.archives import decode_archive_policy
from analytics.rollout._doctor.consumers import check_sink
from analytics.rollout._doctor.gnocchi import check_policies
from analytics.rollout._doctor.meters import Meter
from ceilometer_tiered.config import SinkPublisher
from ceilometer_tiered.delivery import RunningPipeline
from ceilometer_tiered.diagnostics import Finding, Severity


def check_running(
    pipeline: RunningPipeline,
    meters: Sequence[Meter],
    policies: Sequence[Mapping[str, Any]],
    heartbeats: bool,
) -> Iterator[Finding]:
    """The errors. Without `heartbeats` from every agent that watches, fill=true has no effect."""
    archives = {each["name"]: decode_archive_policy(each) for each in policies}
    for running in pipeline.publishers:
        publisher = SinkPublisher(Path("pipeline.yaml"), running.sink, running.url, running.feeds)
        if not (publisher.wrapped and running.loaded):
            continue
        sink = replace(publisher.sink(), fill=publisher.sink().fill and heartbeats)
        found = [
            *check_sink(publisher, meters),
            *check_policies(sink, meters, running.policies, archives, True),
        ]
        for each in found:
            if each.severity is Severity.ERROR:
                yield replace(each, remedy=f"Run 'tierctl doctor --fix' on {pipeline.host}")
