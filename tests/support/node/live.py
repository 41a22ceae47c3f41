"""Steering a running polling agent, and reading what it did."""

from datetime import datetime, timezone
from itertools import pairwise

from tests.support.node.agent import tiered_source


def poll(ceilometer, *meters, tick, interval=None):
    ceilometer.write_polling({"sources": [tiered_source(*meters, tick=tick, interval=interval)]})


def seconds(samples):
    return [
        datetime.fromisoformat(each["timestamp"]).replace(tzinfo=timezone.utc).timestamp()
        for each in samples
    ]


def waits(samples):
    return [round(b - a) for a, b in pairwise(seconds(samples))]
