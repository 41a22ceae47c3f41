"""Gnocchi's API and metricd, behind Keystone."""

import contextlib

from gnocchiclient import exceptions
from gnocchiclient.v1.client import Client

from tests.live.stack import wsgi
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import python_program


class Gnocchi:
    def __init__(self, supervisor, folder, postgres, keystone):
        self._supervisor = supervisor
        self._folder = folder
        self._postgres = postgres
        self._keystone = keystone
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self.workers = 1
        self.client = Client(session=keystone.session)

    def start(self):
        """Start the servers. Keystone is not called until the first request with a token."""
        # The token middleware ignores --config-file, but like Gnocchi it searches the home folder.
        write_ini(self._folder / "gnocchi.conf", self._options())
        upgrade = [python_program("gnocchi-upgrade", "gnocchi"), "--sacks-number=1"]
        self._supervisor.run("gnocchi-upgrade", upgrade, self._folder)
        metricd = self._supervisor.start(
            "gnocchi-metricd", [python_program("gnocchi-metricd", "gnocchi")], self._folder
        )
        wsgi.serve(
            self._supervisor,
            "gnocchi",
            "gnocchi.wsgi.api:application",
            self._port,
            self._folder,
            workers=self.workers,
        )
        metricd.wait_until_ready(lambda: "Joined coordination group" in metricd.log())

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

    def _options(self):
        return {
            "DEFAULT": {"coordination_url": f"file://{self._folder}/locks", "verbose": True},
            "api": {"auth_mode": "keystone"},
            "indexer": {"url": self._postgres.create_database("gnocchi")},
            "storage": {"driver": "file", "file_basepath": self._folder / "data"},
            "metricd": {"workers": 1, "metric_processing_delay": 1},
            "keystone_authtoken": {
                "www_authenticate_uri": self._keystone.url,
                **self._keystone.admin_credentials,
            },
        }
