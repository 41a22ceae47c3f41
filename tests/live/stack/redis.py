"""A Redis server that keeps nothing on disk."""

from tests.live.stack.ports import LOOPBACK, free_port, is_listening
from tests.live.stack.programs import system_program


def start_redis(supervisor, folder):
    """Return its URL."""
    port = free_port()
    command = [system_program("redis-server", "redis-server"), "--bind", LOOPBACK, "--port", port]
    server = supervisor.start("redis", [*command, "--save", ""], folder)
    server.wait_until_ready(lambda: is_listening(port))
    return f"redis://{LOOPBACK}:{port}"
