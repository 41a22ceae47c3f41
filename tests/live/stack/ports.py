"""Loopback ports: picking them, and telling whether a server is behind one."""

import os
import random
import socket

import requests

LOOPBACK = "127.0.0.1"

# Linux gives higher ports to outgoing connections, and one of those could take a server's port
# before the server binds it, or while it is down.
# Each of pytest-xdist's workers has a share of its own.
_WORKER = int(os.getenv("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = range(20000 + _WORKER, 32768, int(os.getenv("PYTEST_XDIST_WORKER_COUNT", "1")))
_untried = iter(random.SystemRandom().sample(_PORTS, len(_PORTS)))


def free_port():
    """Return a port that is free now and that no other call returns."""
    for port in _untried:
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port
    raise RuntimeError(f"No port is free in {_PORTS}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def answers(url):
    try:
        return requests.get(url, timeout=5).ok
    except (requests.ConnectionError, requests.Timeout):
        return False
