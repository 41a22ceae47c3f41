"""A hook for sending held values when the agent stops."""

import threading
from collections.abc import Callable
from typing import Any

from oslo_log import log

LOG = log.getLogger(__name__)

# Half of the time that the agent is given by default, in case the broker is down.
_PATIENCE = 30


def call_after_last_tick(manager: Any, finish: Callable[[], None]) -> None:
    """Pollsters have no hook for this, and the agent exits without running atexit handlers."""
    stop_polling = manager.stop_pollsters_tasks

    def finish_or_log() -> None:
        try:
            finish()
        except Exception:
            LOG.exception("Held values could not be sent.")

    def stop_and_finish() -> None:
        stop_polling()
        finishing = threading.Thread(target=finish_or_log, daemon=True)
        finishing.start()
        finishing.join(_PATIENCE)
        if finishing.is_alive():
            LOG.warning("Held values could not be sent within %d s.", _PATIENCE)

    manager.stop_pollsters_tasks = stop_and_finish
