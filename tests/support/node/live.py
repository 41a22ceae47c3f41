"""Steering a running polling agent, and reading what it did."""

from datetime import datetime, timezone
from itertools import pairwise

from ceilometer_tiered.core.plan import Tuning
from ceilometer_tiered.core.risk import Weights
from ceilometer_tiered.files import save_plan
from tests.support.node.agent import tiered_source
from tests.support.plans import make_plan

# Memories of seconds, so that a burst ends within a test.
BRISK = Tuning(short_memory=3, long_memory=3, weights=Weights(lasting=0, coupling=0, wait=0))


def obey(ceilometer, series, tick, floor, watch=False):
    path = ceilometer.folder / "plan.json"
    save_plan(make_plan(series, tick=tick, floor=floor, tuning=BRISK), path)
    ceilometer.configure("tiered", plan_file=path, watch=watch, report_folder=ceilometer.folder)
    return path


def poll(ceilometer, *meters, tick, interval=None):
    ceilometer.write_polling({"sources": [tiered_source(*meters, tick=tick, interval=interval)]})


def report(ceilometer):
    return ceilometer.report() or {"tiered": {"polls": 0}}


def seconds(samples):
    return [
        datetime.fromisoformat(each["timestamp"]).replace(tzinfo=timezone.utc).timestamp()
        for each in samples
    ]


def waits(samples):
    return [round(b - a) for a, b in pairwise(seconds(samples))]
