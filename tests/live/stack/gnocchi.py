"""Gnocchi's API and metricd, with or without Keystone and the add-on."""

import contextlib
import functools

import sqlalchemy as sa
from gnocchiclient import auth, exceptions
from gnocchiclient.v1.client import Client
from keystoneauth1.session import Session

from tests.live.stack import wsgi
from tests.live.stack.ceilometer import create_resource_types
from tests.live.stack.ini import write_ini
from tests.live.stack.keystone import REGION
from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import python_program
from tests.support import add_on


class Gnocchi:
    """A second one needs a `name`, which is also its region. `storage` adds to that section.

    With no `keystone`, a user is whoever a request names. The add-on is put in by its own command.
    """

    def __init__(
        self, supervisor, folder, postgres, keystone, name="gnocchi", with_add_on=False, **storage
    ):
        self.with_add_on = with_add_on
        self.config_file = folder / "gnocchi.conf"
        self.sacks = 1
        # None is Gnocchi's default, which is to lock in the database.
        self.coordination_url = f"file://{folder}/locks"
        self.env = None
        self.name = name
        self.region = REGION if name == "gnocchi" else name
        self.storage = {"driver": "file", "file_basepath": folder / "data", **storage}
        self.processes = []
        self._supervisor = supervisor
        self._folder = folder
        self._postgres = postgres
        self._keystone = keystone
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self.workers = 1
        session = keystone.session if keystone else self._session_of("admin")
        self.client = Client(session, {"endpoint_override": self.url})

    @property
    def admin_credentials(self):
        """Ceilometer's [service_credentials], where there is no Keystone."""
        return {"auth_type": "gnocchi-basic", "user": "admin", "endpoint": self.url}

    def client_of(self, user):
        return Client(self._session_of(user), {"endpoint_override": self.url})

    def start(self):
        """Start the servers. Keystone is not called until the first request with a token."""
        # The token middleware ignores --config-file, but like Gnocchi it searches the home folder.
        write_ini(self.config_file, self._options())
        upgrade = [python_program("gnocchi-upgrade", "gnocchi"), f"--sacks-number={self.sacks}"]
        self._supervisor.run("gnocchi-upgrade", upgrade, self._folder)
        if self.with_add_on:
            self.run("gnocchi-tiered", "install")
        self.restart()

    def restart(self):
        """As after a power cut, with gnocchi.conf as it now is."""
        self.kill()
        earlier = len(self._supervisor.processes)
        command = [python_program("gnocchi-metricd", "gnocchi")]
        metricd = self._supervisor.start("gnocchi-metricd", command, self._folder, env=self.env)
        wsgi.serve(
            self._supervisor,
            "gnocchi",
            "gnocchi.wsgi.api:application",
            self._port,
            self._folder,
            env=self.env,
            workers=self.workers,
        )
        signs = ("Joined coordination group", "does not support partitioning")
        metricd.wait_until_ready(lambda: any(sign in metricd.log() for sign in signs))
        started = self._supervisor.processes[earlier:]
        self.processes = [each for each in started if each.log_path.parent == self._folder]

    def kill(self):
        for process in self.processes:
            process.kill()

    def run(self, script, *arguments):
        """Run one of the add-on's commands, and return what it wrote."""
        add_on.register()
        command = [*add_on.command(script), *arguments]
        process = self._supervisor.start(script, command, self._folder)
        process.wait_for_success()
        return process.log()

    @contextlib.contextmanager
    def in_own_region(self):
        """Put it in the catalog for a while, with Ceilometer's resource types."""

        def create(kind, **fields):
            reply = session.post(f"{self._keystone.url}/{kind}s", json={kind: fields})
            return f"{self._keystone.url}/{kind}s/{reply.json()[kind]['id']}"

        session = self._keystone.session
        region = create("region", id=self.name)
        service = create("service", type="metric", name="gnocchi")
        try:
            owner = {"service_id": service.rpartition("/")[2], "region_id": self.name}
            create("endpoint", interface="public", url=self.url, **owner)
            create_resource_types(self._supervisor, self._folder, self._keystone, self.name)
            yield self
        finally:
            session.delete(service)
            session.delete(region)
            session.invalidate()

    def backlog(self):
        return self.client.status.get()["storage"]["summary"]["measures"]

    def archive_policy(self, granularity, back_window=0):
        """Return the name of a policy that keeps mean and rate:mean every `granularity` seconds."""
        name = f"every-{granularity}s-back-{back_window}"
        with contextlib.suppress(exceptions.ArchivePolicyAlreadyExists):
            self.client.archive_policy.create(
                {
                    "name": name,
                    "aggregation_methods": ["mean", "rate:mean"],
                    "back_window": back_window,
                    "definition": [{"granularity": granularity, "points": 86400}],
                }
            )
        return name

    def measures(self, resource_id, metric, aggregation="mean", **query):
        """Return (time, value) pairs, or none if the resource or metric does not exist yet."""
        try:
            points = self.client.metric.get_measures(
                metric, resource_id=resource_id, aggregation=aggregation, **query
            )
        except exceptions.NotFound:
            return []
        return [(time, value) for time, _granularity, value in points]

    @functools.cached_property
    def _database(self):
        return self._postgres.create_database(self.name)

    def backdate(self, resource_type, time):
        """Make a type's resources as old as this, which the API cannot."""
        update = "UPDATE resource SET revision_start = :time WHERE type = :type"
        with sa.create_engine(self._database, poolclass=sa.NullPool).begin() as connection:
            connection.execute(sa.text(update), {"time": time, "type": resource_type})

    def _session_of(self, user):
        return Session(auth.GnocchiBasicPlugin(user, self.url))

    def _options(self):
        options = {
            "DEFAULT": {"coordination_url": self.coordination_url, "verbose": True},
            "api": {"auth_mode": "keystone" if self._keystone else "basic"},
            "indexer": {"url": self._database},
            "storage": self.storage,
            "metricd": {"workers": 1, "metric_processing_delay": 1},
        }
        if self._keystone:
            credentials = self._keystone.admin_credentials
            options["keystone_authtoken"] = {
                "www_authenticate_uri": self._keystone.url,
                **credentials,
            }
        return options
