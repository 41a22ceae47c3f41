"""The usage ledger on RabbitMQ and PostgreSQL, set up as its page in the docs says."""

import uuid

from ceilometer import publisher, service

from analytics.daemon import load_config
from analytics.service.service import Service
from ceilometer_tiered.delivery.bus import USAGE_TOPIC
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK
from tests.live.stack.programs import python_program

QUEUE = f"{USAGE_TOPIC}.sample"


class Ledger:
    """`rabbit` is Ceilometer's [oslo_messaging_rabbit]."""

    def __init__(
        self, supervisor, folder, rabbitmq, postgres, virtual_host, profiles, rabbit=None, **options
    ):
        self._supervisor = supervisor
        self._rabbitmq = rabbitmq
        self._virtual_host = virtual_host
        self.folder = folder
        self.database_name = f"ledger_{uuid.uuid4().hex}"
        bus = f"guest:guest@{LOOPBACK}:{rabbitmq.port}/{virtual_host}?amqp_durable_queues=true"
        self.publisher_url = f"notifier://{bus}&topic={USAGE_TOPIC}"
        self.config_file = folder / "tiered.conf"
        (folder / "profiles.yaml").write_text(profiles)
        self.ceilometer_conf = folder / "ceilometer.conf"
        theirs = {
            "DEFAULT": {"transport_url": "fake://"},
            "oslo_messaging_rabbit": rabbit or {},
            "oslo_messaging_notifications": {"retry": 1_000_000},
        }
        write_ini(self.ceilometer_conf, theirs)
        self.sections = {
            "DEFAULT": {"ceilometer_config_files": self.ceilometer_conf},
            "database": {"connection": postgres.create_database(self.database_name)},
            "ledger": {"transport_url": f"rabbit://{bus}", **options},
            "learning": {"interval": 0},
            "profiles": {"sources": "files"},
            "profiles_files": {"paths": folder / "profiles.yaml"},
        }
        write_ini(self.config_file, self.sections)
        self.service = Service(load_config([self.config_file]))
        self.service.context.database.upgrade()

    def close(self):
        self.service.context.database.close()

    def start_worker(self, name="worker"):
        program = python_program("ceilometer-tiered-worker", "ceilometer-tiered")
        return self._supervisor.start(
            name, [program, "--config-file", self.config_file], self.folder
        )

    def publisher(self):
        """Stock Ceilometer's, as its notification agent would load it."""
        conf = service.prepare_service([], [str(self.ceilometer_conf)])
        return publisher.get_publisher(conf, self.publisher_url, "ceilometer.sample.publisher")

    def backlog(self):
        return self._rabbitmq.backlog(QUEUE, self._virtual_host)

    def consumers(self):
        return self._rabbitmq.consumers(QUEUE, self._virtual_host)
