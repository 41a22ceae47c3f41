import os
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from werkzeug import Client, Response

from analytics.daemon import DownloadLimit, application
from analytics.daemon.workers import main as run_worker
from tests.support.cli import error_of, invoke, json_of, output_of
from tests.support.service.api import unused_port

PROGRAMS = Path(sys.executable).parent


@pytest.fixture(autouse=True)
def port(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    port = unused_port()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OS_API__PORT", str(port))
    monkeypatch.setenv("TIERED_URL", f"http://127.0.0.1:{port}")
    return port


def configured(text=""):
    Path("tiered.conf").write_text(f"[learning]\ninterval = 0\n{text}")
    return "--config-file", "tiered.conf"


@contextmanager
def running(program, *arguments):
    with subprocess.Popen(
        [PROGRAMS / program, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_api(process):
    while invoke("status").status:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.25)


def log_of(process):
    """The pipe closes only when every descendant has ended too."""
    log = process.communicate(timeout=60)[1]
    assert "Traceback" not in log
    return log


def test_serve_says_what_it_lacks_runs_jobs_and_leaves_no_process():
    with running("tierctl", "serve", *configured()) as server:
        wait_for_api(server)
        assert json_of("profile", "sync") == []
        server.terminate()
        log = log_of(server)
    assert server.returncode == 0
    assert "transport_url names no broker, so agents cannot be served" in log
    assert "[service_credentials] has no credentials" in log


def test_the_wsgi_application_and_the_worker_share_a_database(port, monkeypatch):
    config = configured("[DEFAULT]\ntransport_url = fake://")
    with pytest.raises(SystemExit, match="Run 'tierctl db upgrade'"):
        run_worker(config)
    key = output_of("db", "upgrade", *config)
    assert stat.S_IMODE(Path("ceilometer-tiered.db").stat().st_mode) == 0o600
    monkeypatch.setenv("TIERED_CONFIG_FILE", config[1])
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    with (
        running("gunicorn", f"--bind=127.0.0.1:{port}", "analytics.api.wsgi:application") as api,
        running("ceilometer-tiered-worker", *config) as worker,
    ):
        wait_for_api(api)
        assert key == f"service_keys = {json_of('status')['service_key']}\n"
        assert json_of("profile", "sync") == []
        api.terminate()
        # A terminal sends Ctrl-C to the whole group.
        os.killpg(worker.pid, signal.SIGINT)
        assert "graceful exiting of service learning" in log_of(worker)
        log_of(api)
    assert (api.returncode, worker.returncode) == (0, 0)


def test_the_api_answers_beside_hundreds_of_clients_that_stall(port):
    start = "GET /healthcheck HTTP/1.1\r\nHost: localhost\r\n"
    body = "Content-Type: application/json\r\nContent-Length: 9\r\n\r\n{"
    never_read = start.replace("/healthcheck", "/v1/usage?format=csv") + "\r\n"
    half_sent = (start, start.replace("GET /healthcheck", "POST /v1/plans/resume") + body)
    with running("tierctl", "serve", *configured()) as server, ExitStack() as clients:
        wait_for_api(server)
        for request in (*half_sent, never_read) * 100:
            client = clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(request.encode())

        assert json_of("plan", "suspend")["suspended"]


def test_downloads_past_the_limit_wait_and_other_requests_do_not(monkeypatch):
    monkeypatch.setattr(application, "_LONGEST_WAIT", 0)
    client = Client(DownloadLimit(Response("rows")))
    unread = [client.get("/v1/usage?f%6Frmat=csv") for _ in range(6)]

    assert [client.get(path).status_code for path in ("/console/usage.csv", "/")] == [503, 200]
    unread[0].close()
    assert client.get("/console/usage.csv").status_code == 200


def test_a_port_in_use_is_a_clear_error(port):
    with socket.create_server(("127.0.0.1", port)):
        assert "cannot be used: Address already in use" in error_of("serve", *configured())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[api]\nhost = 192.0.2.1", "would listen on 192.0.2.1 without authentication"),
        ("[api]\nauth = basic", "Valid values are [keystone, none]"),
        ("[api]\nauth = keystone", "[keystone_authtoken]"),
        ("[plans]\nkeep = many", "option keep"),
        ("[profiles]\nsources = adoh", "Change it to 'aodh'"),
        ("[DEFAULT]\ntransport_url = pigeon://u:hunter2@", "transport_url cannot be used"),
        ("password hunter2", "neither a [section] nor an option"),
    ],
)
def test_a_bad_configuration_is_a_clear_error_with_no_secret(text, cause):
    outcome = invoke("serve", *configured(text))
    assert outcome.status == 1
    assert cause in outcome.stderr.splitlines()[-1]
    assert "hunter2" not in outcome.stderr
