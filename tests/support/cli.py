"""Running tierctl in the tests' own process, which saves seconds of imports each time."""

import io
import json
import os
import socket
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest
from ceilometer import messaging

from ceilometer_tiered.cli import main


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


def invoke(*arguments):
    # As in a new process. Ceilometer keeps transports, and their options, by URL.
    messaging.TRANSPORTS.clear()
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as ending:
            status = ending.code
    return Outcome(status, stdout.getvalue(), stderr.getvalue())


def output_of(*arguments):
    outcome = invoke(*arguments)
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout


def json_of(*arguments):
    return json.loads(output_of(*arguments, "-f", "json"))


def error_of(*arguments):
    """The last line of a command that fails as it should: no result, and no traceback."""
    outcome = invoke(*arguments)
    assert outcome.status != 0
    assert outcome.stdout == ""
    assert "Traceback" not in outcome.stderr
    assert "--debug" not in outcome.stderr
    return outcome.stderr.splitlines()[-1]


@pytest.fixture(autouse=True)
def no_service(monkeypatch):
    """No command may find the developer's own service or cloud."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("TIERED_URL", url)
        yield url
