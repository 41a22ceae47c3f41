"""Prometheus' answers, for the stand-in server."""

import time

from ceilometer_tiered.core.times import DAY

START = int(time.time()) // DAY * DAY - 5 * DAY


def serve(server, *series, **extra):
    """Each series is its own labels, and its values by seconds after START."""
    result = [
        {
            "metric": {"counter": "cpu", "resource": "vm"} | labels,
            "values": [[START + t + 299.999, str(value)] for t, value in points.items()],
        }
        for labels, points in series
    ]
    server.calls.clear()
    server.answer = lambda call: (
        {"data": ["cpu"]} if "label" in call.path else {"data": {"result": result}} | extra
    )
