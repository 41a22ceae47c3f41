"""RabbitMQ, with an Erlang port mapper of its own."""

import uuid

import amqp

from tests.live.stack.ports import LOOPBACK, free_port, is_listening
from tests.live.stack.programs import system_program

_ERLANG_ARGUMENTS = (
    "-kernel inet_dist_use_interface {127,0,0,1}",
    "-start_epmd false",
    # Idle schedulers spin by default, which takes CPU time from the agents.
    "+sbwt none +sbwtdcpu none +sbwtdio none",
)

# The [oslo_messaging_rabbit] that Kolla-Ansible gives Ceilometer.
QUORUM_QUEUES = {
    "rabbit_quorum_queue": True,
    "rabbit_transient_quorum_queue": True,
    "rabbit_stream_fanout": True,
    "rabbit_qos_prefetch_count": 1,
    "use_queue_manager": True,
}


class RabbitMQ:
    def __init__(self, supervisor, folder):
        self._supervisor = supervisor
        self._folder = folder
        self._epmd = None
        self._broker = None
        self._epmd_port = free_port()
        self._distribution_port = free_port()
        self.port = free_port()
        self.transport_url = f"rabbit://guest:guest@{LOOPBACK}:{self.port}/"

    def start(self):
        """Start the broker, always on the same port, unless it is running."""
        if self._broker and self._broker.is_running:
            return
        # The script on the path would switch to the system's account and data folder.
        server = system_program("rabbitmq-server", "rabbitmq-server", ["/usr/lib/rabbitmq/bin"])
        self._epmd = self._epmd or self._start_epmd()
        (self._folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = {LOOPBACK}:{self.port}\n")
        (self._folder / "enabled_plugins").write_text("[].\n")
        self._broker = self._supervisor.start(
            "rabbitmq", [server], self._folder, env=self._environment()
        )
        self._broker.wait_until_ready(self._accepts_connections)

    def kill(self):
        """Crash the broker. Ceilometer's queues are not durable, so their messages are lost."""
        self._broker.kill()

    @staticmethod
    def new_topic():
        """Return a notification topic whose queues nobody else uses."""
        return f"notifications-{uuid.uuid4().hex[:8]}"

    def new_virtual_host(self):
        name = f"host-{uuid.uuid4().hex[:8]}"
        control = system_program("rabbitmqctl", "rabbitmq-server", ["/usr/lib/rabbitmq/bin"])
        code = (
            f'rabbit_vhost:add(<<"{name}">>, <<"test">>), rabbit_auth_backend_internal:'
            f'set_permissions(<<"guest">>, <<"{name}">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>).'
        )
        # It is an Erlang node too, and would listen on every address.
        arguments = {"RABBITMQ_CTL_ERL_ARGS": " ".join(_ERLANG_ARGUMENTS)}
        self._supervisor.run(
            "rabbitmqctl",
            [control, "eval", code],
            self._folder,
            env=self._environment() | arguments,
        )
        return name

    def backlog(self, queue, virtual_host="/"):
        """Count the messages that wait for a consumer."""
        return self._counts(queue, virtual_host)[0]

    def consumers(self, queue, virtual_host="/"):
        return self._counts(queue, virtual_host)[1]

    def _counts(self, queue, virtual_host):
        with self.connection(virtual_host) as connection:
            try:
                state = connection.channel().queue_declare(queue, passive=True)
            except amqp.NotFound:
                return 0, 0
        return state.message_count, state.consumer_count

    def connection(self, virtual_host="/"):
        return amqp.Connection(f"{LOOPBACK}:{self.port}", virtual_host=virtual_host)

    def _accepts_connections(self):
        try:
            with self.connection():
                return True
        except (OSError, amqp.AMQPError):
            return False

    def _start_epmd(self):
        command = [system_program("epmd", "erlang-base"), "-address", LOOPBACK]
        epmd = self._supervisor.start("epmd", [*command, "-port", self._epmd_port], self._folder)
        epmd.wait_until_ready(lambda: is_listening(self._epmd_port))
        return epmd

    def _environment(self):
        settings = {
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": self._epmd_port,
            "RABBITMQ_NODENAME": "live@localhost",
            "RABBITMQ_DIST_PORT": self._distribution_port,
            "RABBITMQ_CONF_ENV_FILE": self._folder / "rabbitmq-env.conf",
            "RABBITMQ_CONFIG_FILE": self._folder / "rabbitmq.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self._folder / "advanced.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self._folder / "enabled_plugins",
            "RABBITMQ_MNESIA_BASE": self._folder / "data",
            "RABBITMQ_LOG_BASE": self._folder,
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": " ".join(_ERLANG_ARGUMENTS),
        }
        return {name: str(value) for name, value in settings.items()}
