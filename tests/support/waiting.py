"""Waiting on conditions."""

import time


def wait_until(condition, what, timeout=60, interval=0.2):
    """Return the first true result of `condition`. `what` completes "waiting for ..."."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up after {timeout} s of waiting for {what}")
        time.sleep(interval)
    return result
