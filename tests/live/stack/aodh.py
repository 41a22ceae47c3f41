"""Aodh's API behind Keystone, and its evaluators on demand."""

import sys
from pathlib import Path

from tests.live.stack import wsgi
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import python_program


class Aodh:
    def __init__(self, supervisor, folder, postgres, keystone):
        self._supervisor = supervisor
        self._folder = folder
        self._postgres = postgres
        self._keystone = keystone
        self._port = free_port()
        self._evaluator = None
        self.url = f"http://{LOOPBACK}:{self._port}"

    def start(self):
        """Start the API. Keystone and Gnocchi are not called until the first request."""
        # Aodh and its token middleware both search the home folder for this.
        write_ini(self._folder / "aodh.conf", self._options())
        self._supervisor.run("aodh-dbsync", [python_program("aodh-dbsync", "aodh")], self._folder)
        wsgi.serve(self._supervisor, "aodh", "aodh.wsgi.api:application", self._port, self._folder)

    def create_alarm(self, name, kind, rule, session=None, **fields):
        """Return the new alarm's id. It is the admin's, unless a tenant's session is given."""
        alarm = {"name": name, "type": kind, f"{kind}_rule": rule, **fields}
        session = session or self._keystone.session
        return session.post(f"{self.url}/v2/alarms", json=alarm).json()["alarm_id"]

    def remove_alarms(self):
        for alarm in self._alarms():
            self._keystone.session.delete(f"{self.url}/v2/alarms/{alarm['alarm_id']}")

    def evaluate(self):
        """Run Aodh's own evaluators once over the enabled alarms, and return {name: state}.

        They run in a process of their own, which the first call takes some seconds to start.
        """
        request = self._folder / "evaluate"
        request.touch()
        if not (self._evaluator and self._evaluator.is_running):
            script = Path(__file__).with_name("aodh_evaluator.py")
            # -P keeps this folder's modules from hiding the packages of the same names.
            command = [sys.executable, "-P", script, request]
            self._evaluator = self._supervisor.start("aodh-evaluator", command, self._folder)
        self._evaluator.wait_until_ready(lambda: not request.exists())
        return {alarm["name"]: alarm["state"] for alarm in self._alarms()}

    def _alarms(self):
        everyone = {"q.field": "all_projects", "q.op": "eq", "q.value": "true"}
        return self._keystone.session.get(f"{self.url}/v2/alarms", params=everyone).json()

    def _options(self):
        # Aodh takes no PostgreSQL URL that names a driver, so it gets SQLAlchemy's default.
        database = self._postgres.create_database("aodh").replace("+psycopg2", "")
        return {
            "DEFAULT": {"transport_url": "fake://"},
            # The stack's Ceilometer writes to Gnocchi as the admin project.
            "api": {"gnocchi_external_project_owner": "admin"},
            "database": {"connection": database},
            "service_credentials": self._keystone.admin_credentials,
            "keystone_authtoken": {
                "www_authenticate_uri": self._keystone.url,
                **self._keystone.admin_credentials,
            },
        }
