"""Fixtures for the real telemetry stack. Servers last for the run, agents and guests for a test."""

import contextlib
import shutil
import signal
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.gnocchi import Gnocchi
from tests.live.stack.libvirt import Hypervisor
from tests.live.stack.mariadb import MariaDB
from tests.live.stack.ports import LOOPBACK
from tests.live.stack.processes import Supervisor
from tests.live.stack.prometheus import Prometheus
from tests.live.stack.servers import Servers

_LONGEST = ("test_operating.py", "test_gnocchi_add_on.py", "test_closed_loop.py")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that pytest-xdist's workers end at about the same time."""
    rank = {name: number - len(_LONGEST) for number, name in enumerate(_LONGEST)}
    items.sort(key=lambda item: rank.get(item.path.name, 0))


@pytest.fixture(scope="session")
def servers(request):
    with pytest.MonkeyPatch.context() as patch, contextlib.closing(Servers()) as servers:
        patch.setenv("no_proxy", LOOPBACK, prepend=",")
        # By default these signals end pytest with no teardown, which would orphan the servers.
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        servers.begin({name for test in request.session.items for name in test.fixturenames})
        yield servers


@pytest.fixture(scope="session")
def postgres(servers):
    return servers.wait_for("postgres")


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def database_kind(request):
    return request.param


@pytest.fixture(scope="module")
def database_server(database_kind, servers, tmp_path_factory):
    """The shared PostgreSQL, then a MariaDB of the module's own."""
    if database_kind == "postgres":
        yield servers.wait_for("postgres")
        return
    with contextlib.closing(Supervisor()) as supervisor:
        server = MariaDB(supervisor, tmp_path_factory.mktemp("mariadb"))
        server.start()
        yield server


@pytest.fixture(scope="session")
def keystone(servers):
    return servers.wait_for("keystone")


@pytest.fixture(scope="session")
def gnocchi(servers):
    """Gnocchi, in Keystone's catalog and with Ceilometer's resource types."""
    return servers.wait_for("gnocchi")


@pytest.fixture
def aodh(servers):
    """The shared Aodh, in Keystone's catalog, which loses its alarms after each test."""
    aodh = servers.wait_for("aodh")
    yield aodh
    aodh.remove_alarms()


@pytest.fixture
def rabbitmq(servers):
    """The shared broker, brought back if an earlier test left it dead."""
    broker = servers.wait_for("rabbitmq")
    broker.start()
    return broker


@pytest.fixture
def hypervisor(servers):
    """The shared libvirtd, which loses its guests after each test."""
    hypervisor = servers.wait_for("hypervisor")
    yield hypervisor
    hypervisor.remove_guests()


@pytest.fixture
def supervisor(servers):
    """Owns the processes of one test."""
    with contextlib.closing(Supervisor()) as supervisor:
        yield supervisor


@pytest.fixture
def second_hypervisor(supervisor):
    # pytest's own folders are too deep for Unix sockets.
    folder = Path(tempfile.mkdtemp(prefix="tiered-live-"))
    hypervisor = Hypervisor(supervisor, folder)
    hypervisor.start()
    yield hypervisor
    hypervisor.remove_guests()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def own_gnocchi(tmp_path_factory, supervisor, postgres, keystone):
    """One that has no other test's series, and that a test may break."""
    name = f"own_{uuid.uuid4().hex[:8]}"
    server = Gnocchi(supervisor, tmp_path_factory.mktemp("gnocchi"), postgres, keystone, name)
    server.start()
    with server.in_own_region():
        yield server


@pytest.fixture
def ceilometer(tmp_path_factory, rabbitmq, keystone, gnocchi, hypervisor, supervisor):
    folder = tmp_path_factory.mktemp("ceilometer")
    return Ceilometer(supervisor, folder, rabbitmq, keystone, gnocchi, hypervisor)


@pytest.fixture
def prometheus(tmp_path_factory, supervisor):
    def scrape(target, interval=1):
        server = Prometheus(supervisor, tmp_path_factory.mktemp("prometheus"))
        server.start(target, interval)
        return server

    return scrape


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Show the end of each log with a failure, as the agents log errors and carry on."""
    report = yield
    if report.failed and call.when == "call" and "supervisor" in item.funcargs:
        for process in item.funcargs["supervisor"].processes:
            report.sections.append((f"{process.name} log", process.log_tail()))
        for process in item.funcargs["servers"].supervisor.processes:
            if process.is_running:
                report.sections.append((f"{process.name} log", process.log_tail(lines=5)))
    return report
