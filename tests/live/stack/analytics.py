"""`tierctl serve` beside a Ceilometer deployment, and tierctl's commands against it."""

import json
import os
import subprocess

from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program


class Analytics:
    def __init__(self, supervisor, folder, rabbitmq, keystone):
        self._supervisor = supervisor
        self._tierctl = python_program("tierctl", "ceilometer-tiered")
        self._topic = rabbitmq.new_topic()
        port = free_port()
        self.folder = folder
        self.url = f"http://{LOOPBACK}:{port}"
        self.database_url = f"sqlite:///{folder}/tiered.db"
        self.options = {
            "DEFAULT": {"transport_url": rabbitmq.transport_url},
            "api": {"port": port},
            "agents": {"topic": self._topic},
            "database": {"connection": self.database_url},
            "service_credentials": keystone.admin_credentials,
        }

    def start(self, *more_files):
        config = self.folder / "ceilometer-tiered.conf"
        write_ini(config, self.options)
        command = [
            self._tierctl,
            "serve",
            *(f"--config-file={each}" for each in (*more_files, config)),
        ]
        server = self._supervisor.start("tierctl-serve", command, self.folder)
        server.wait_until_ready(lambda: answers(f"{self.url}/healthcheck"))

    def share_bus(self, ceilometer):
        self.options["DEFAULT"] = {"ceilometer_config_files": ceilometer.config_file}

    def serve(self, ceilometer):
        """Point a deployment's agents at this service."""
        ceilometer.configure(
            "tiered",
            service_keys=self.tierctl("status")["service_key"],
            topic=self._topic,
            state_folder=ceilometer.folder / "state",
            report_folder=ceilometer.folder,
        )

    def tierctl(self, *arguments):
        done = subprocess.run(
            [self._tierctl, *map(str, arguments), "-f", "json"],
            cwd=self.folder,
            env=os.environ | {"TIERED_URL": self.url},
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)
