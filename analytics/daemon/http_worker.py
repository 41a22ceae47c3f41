"""A gunicorn worker that clients which stall cannot hold up."""

import socket
import struct
from contextlib import suppress
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

# Threads are started only as they are needed, and one that waits for a client costs little.
THREADS = 512
_STALLED_AFTER = 30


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
