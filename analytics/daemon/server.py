"""`tierctl serve`: gunicorn in this process, and the workers in a child."""

import logging
import os
import signal
import socket
import struct
import threading
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.workers.gthread import ThreadWorker
from oslo_config import cfg

from analytics.common.http import is_loopback
from analytics.daemon.application import DownloadLimit, create_app
from analytics.daemon.workers import prepare, run_workers
from analytics.service.service import Service
from ceilometer_tiered.core import TieredError

# Threads are started only as they are needed, and one that waits for a client costs little.
THREADS = 512
_STALLED_AFTER = 30

LOG = logging.getLogger(__name__)


class HttpWorker(ThreadWorker):  # type: ignore[misc]
    """Drops a client that neither sends nor reads for a time. Run it without keep-alive."""

    def handle(self, conn: Any) -> Any:
        # gunicorn makes the socket blocking, which would undo Python's own timeout.
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            conn.sock.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _STALLED_AFTER, 0))
        try:
            return super().handle(conn)
        finally:
            if not self.cfg.keepalive:
                # Otherwise the one thread that accepts would wait for each client to close.
                with suppress(OSError):
                    conn.sock.shutdown(socket.SHUT_RD)


def serve(conf: cfg.ConfigOpts) -> None:
    host, port = conf.api.host, conf.api.port
    if conf.api.auth == "none" and not is_loopback(host):
        raise TieredError(
            f"the API would listen on {host} without authentication",
            "Set [api] auth = keystone, or leave [api] host at 127.0.0.1",
        )
    app = create_app(Service(conf))
    with _listen(host, port) as listener:
        # Others may share a database server, so that is upgraded on purpose only.
        prepare(conf, upgrade=conf.database.connection.startswith("sqlite"))
        workers = _Workers(conf, listener)
        LOG.info("Serving http://%s:%d", f"[{host}]" if ":" in host else host, port)
        settings = {
            "bind": f"fd://{listener.detach()}",
            "worker_class": "analytics.daemon.HttpWorker",
            "threads": THREADS,
            "keepalive": 0,
            "graceful_timeout": 5,
            "loglevel": "warning",
            "control_socket_disable": True,
            "on_exit": lambda _: workers.stop(),
        }
    _Gunicorn(DownloadLimit(app), settings).run()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise TieredError(
            f"port {port} of {host} cannot be used: {reason}",
            "Stop what listens there, or change [api] host or port",
        ) from None


class _Workers:
    """The workers' manager. It stops when its pipe closes, so even SIGKILL leaves no orphan."""

    def __init__(self, conf: cfg.ConfigOpts, listener: socket.socket) -> None:
        read_end, self._write_end = os.pipe()
        self._pid = os.fork()
        if self._pid:
            os.close(read_end)
            return
        try:
            listener.close()
            os.close(self._write_end)
            threading.Thread(target=_stop_at_end_of, args=(read_end,), daemon=True).start()
            run_workers(conf)
        except Exception:
            LOG.exception("The workers failed")
        finally:
            os._exit(0)

    def stop(self) -> None:
        os.close(self._write_end)
        # gunicorn reaps every child, and so may have been first.
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


def _stop_at_end_of(read_end: int) -> None:
    os.read(read_end, 1)
    os.kill(os.getpid(), signal.SIGTERM)


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: WSGIApplication, settings: dict[str, Any]) -> None:
        self._app = app
        self._settings = settings
        super().__init__()

    def load_config(self) -> None:
        # Older releases have no control socket to disable.
        for name in self._settings.keys() & self.cfg.settings.keys():
            self.cfg.set(name, self._settings[name])

    def load(self) -> WSGIApplication:
        return self._app
