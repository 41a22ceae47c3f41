"""The servers that tests share, each started once and as early as what it needs allows."""

import contextlib
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.live.stack.aodh import Aodh
from tests.live.stack.ceilometer import create_resource_types
from tests.live.stack.gnocchi import Gnocchi
from tests.live.stack.keystone import Keystone
from tests.live.stack.libvirt import Hypervisor
from tests.live.stack.postgres import Postgres
from tests.live.stack.processes import Supervisor
from tests.live.stack.rabbitmq import RabbitMQ


class Servers:
    def __init__(self):
        # pytest's own folders are closed to PostgreSQL's account, and too deep for Unix sockets.
        self._scratch = Path(tempfile.mkdtemp(prefix="tiered-live-"))
        self._scratch.chmod(0o711)
        self.supervisor = Supervisor()
        self.postgres = self._place(Postgres)
        self.rabbitmq = self._place(RabbitMQ)
        self.hypervisor = self._place(Hypervisor)
        self.keystone = self._place(Keystone, self.postgres)
        self.gnocchi = self._place(Gnocchi, self.postgres, self.keystone)
        self.aodh = self._place(Aodh, self.postgres, self.keystone)
        # Each step is named after its fixture, if it has one, and lists the steps that it needs.
        self._steps = {
            "postgres": (self.postgres.start, []),
            "rabbitmq": (self.rabbitmq.start, []),
            "hypervisor": (self.hypervisor.start, []),
            "keystone": (self.keystone.start, ["postgres"]),
            "gnocchi-servers": (self.gnocchi.start, ["postgres"]),
            "gnocchi": (self._introduce_gnocchi, ["keystone", "gnocchi-servers"]),
            "aodh-api": (self.aodh.start, ["postgres"]),
            "aodh": (self._introduce_aodh, ["gnocchi", "aodh-api"]),
        }
        self._begun = {}
        self._threads = ThreadPoolExecutor(max_workers=len(self._steps))

    def begin(self, names):
        """Start in the background those of `names` that are servers."""
        for name in self._steps.keys() & names:
            self._begin(name)

    def wait_for(self, name):
        """Return a server once it is ready, or raise what kept it from starting."""
        self._begin(name).result()
        return getattr(self, name)

    def close(self):
        # These run last to first, and each runs even if another fails or is interrupted.
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self._scratch)
            cleanup.callback(self._threads.shutdown)
            cleanup.callback(self.supervisor.close)
            cleanup.callback(self.postgres.stop)

    def _begin(self, name):
        if name not in self._begun:
            start, needs = self._steps[name]
            prerequisites = [self._begin(need) for need in needs]
            self._begun[name] = self._threads.submit(_run_after, prerequisites, start)
        return self._begun[name]

    def _introduce_gnocchi(self):
        self.keystone.register_service("metric", "gnocchi", self.gnocchi.url)
        create_resource_types(self.supervisor, self._new_folder("ceilometer"), self.keystone)

    def _introduce_aodh(self):
        self.keystone.register_service("alarming", "aodh", self.aodh.url)

    def _place(self, server_class, *neighbours):
        folder = self._new_folder(server_class.__name__.lower())
        return server_class(self.supervisor, folder, *neighbours)

    def _new_folder(self, name):
        folder = self._scratch / name
        folder.mkdir(mode=0o700)
        return folder


def _run_after(prerequisites, start):
    for prerequisite in prerequisites:
        prerequisite.result()
    start()
