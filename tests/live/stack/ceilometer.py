"""A Ceilometer deployment: its files and its stock agents."""

import json

import yaml

from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import python_program
from tests.live.stack.rabbitmq import QUORUM_QUEUES

_AGENT_START_TIMEOUT = 60

# The polling agent never says that it is ready, but it logs this between loading its plugins and
# its first tick.
_POLLING_FILE_LOADED = "Config file: "
_LOG_LEVELS = "ceilometer.agent=DEBUG,amqp=WARN,keystoneauth=WARN,stevedore=WARN,urllib3=WARN"


def create_resource_types(supervisor, folder, keystone, region=None):
    config = folder / "ceilometer.conf"
    write_ini(
        config, {"service_credentials": {**keystone.admin_credentials, "region_name": region}}
    )
    upgrade = python_program("ceilometer-upgrade", "ceilometer")
    # By default it retries for ever.
    supervisor.run("ceilometer-upgrade", [upgrade, "--config-file", config, "--retry=1"], folder)


class Ceilometer:
    """The agents read the files at start, and each start returns a `Process` that is ready."""

    def __init__(self, supervisor, folder, rabbitmq, keystone, gnocchi, hypervisor):
        self._supervisor = supervisor
        self._rabbitmq = rabbitmq
        self._gnocchi = gnocchi
        self._options = {}
        self._virtual_host = "/"
        self.folder = folder
        # The scripts of another installation than pytest's own.
        self.programs = None
        self.config_file = folder / "ceilometer.conf"
        self.polling_file = folder / "polling.yaml"
        self.pipeline_file = folder / "pipeline.yaml"
        topic = rabbitmq.new_topic()
        self.sample_queue = f"{topic}.sample"
        self.configure(
            "DEFAULT",
            host="compute-1",
            transport_url=rabbitmq.transport_url,
            libvirt_uri=hypervisor.uri,
            pipeline_cfg_file=self.pipeline_file,
            default_log_levels=_LOG_LEVELS,
        )
        self.configure("polling", cfg_file=self.polling_file)
        self.configure(
            "notification",
            pipelines="meter",
            notification_control_exchanges="ceilometer",
            batch_size=1,
        )
        self.configure("oslo_messaging_notifications", topics=topic)
        self.configure("service_credentials", **keystone.admin_credentials)

    def configure(self, section, **options):
        """Set options in ceilometer.conf. A list repeats its option, and None unsets it."""
        self._options.setdefault(section, {}).update(options)
        write_ini(self.config_file, self._options)

    def use_quorum_queues(self, virtual_host):
        """On a virtual host whose exchanges no other test has made transient."""
        self._virtual_host = virtual_host
        self.configure("DEFAULT", transport_url=self._rabbitmq.transport_url + virtual_host)
        self.configure("oslo_messaging_rabbit", **QUORUM_QUEUES)

    def write_polling(self, content):
        self.polling_file.write_text(_as_yaml(content))

    def write_pipeline(self, content):
        self.pipeline_file.write_text(_as_yaml(content))

    def poll(self, *meters, interval=1):
        """Write a polling.yaml with one source."""
        source = {"name": "polled", "interval": interval, "meters": list(meters)}
        self.write_polling({"sources": [source]})

    def publish_to(self, *publishers):
        """Write a pipeline.yaml that sends every meter to these publisher URLs."""
        self.write_pipeline(
            {
                "sources": [{"name": "everything", "meters": ["*"], "sinks": ["published"]}],
                "sinks": [{"name": "published", "publishers": list(publishers)}],
            }
        )

    def enable_exporter(self):
        """Turn on the polling agent's Prometheus exporter and return its address."""
        address = f"{LOOPBACK}:{free_port()}"
        self.configure(
            "polling", enable_prometheus_exporter=True, prometheus_listen_addresses=address
        )
        return address

    def gnocchi_publisher(self, granularity=1, back_window=0):
        policy = self._gnocchi.archive_policy(granularity, back_window)
        return f"gnocchi://?archive_policy={policy}&enable_filter_project=false"

    def file_publisher(self, name="samples"):
        return f"file://{self._sample_file(name)}?json"

    def samples(self, meter=None, resource_id=None, publisher="samples"):
        """Return what a file publisher has received so far, oldest first."""
        path = self._sample_file(publisher)
        if not path.exists():
            return []
        # What follows the last newline is still being written.
        *lines, _unfinished = path.read_text().split("\n")
        matching = [
            sample
            for sample in map(json.loads, lines)
            if meter in (None, sample["name"]) and resource_id in (None, sample["resource_id"])
        ]
        return sorted(matching, key=lambda sample: sample["timestamp"])

    def report(self, pollster="tiered.compute"):
        """The polling agent's last report, if `report_folder` is this folder."""
        path = self.folder / f"{pollster}.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def start_polling(self, namespace="compute", env=None):
        arguments = ["--polling-namespaces", namespace]
        agent = self._start(f"polling-{namespace}", "ceilometer-polling", arguments, env)
        agent.wait_until_ready(lambda: _POLLING_FILE_LOADED in agent.log(), _AGENT_START_TIMEOUT)
        return agent

    def start_notification(self, env=None):
        def consumers():
            return self._rabbitmq.consumers(self.sample_queue, self._virtual_host)

        others = consumers()
        agent = self._start("notification", "ceilometer-agent-notification", [], env)
        agent.wait_until_ready(lambda: consumers() > others, _AGENT_START_TIMEOUT)
        return agent

    def _start(self, name, script, arguments, env):
        program = self.programs / script if self.programs else python_program(script, "ceilometer")
        command = [program, "--config-file", self.config_file]
        return self._supervisor.start(name, [*command, *arguments], self.folder, env=env)

    def _sample_file(self, name):
        return self.folder / f"{name}.jsonl"


def _as_yaml(content):
    return content if isinstance(content, str) else yaml.safe_dump(content)
