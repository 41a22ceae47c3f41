"""A thread for each interval, as stock has, so that a slow pollster holds up no other interval."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from oslo_log import log

LOG = log.getLogger(__name__)


class PollingThread:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="tiered")
        self.latest: Future[None] = Future()
        self.latest.set_result(None)

    def start(self, work: Callable[[], None]) -> Future[None]:
        """As under stock, a run that outlasts its turn is followed at once by one more."""
        # This has no effect on a run that has begun.
        self.latest.cancel()
        self.latest = self._executor.submit(_logging_failure, work)
        return self.latest


def _logging_failure(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:
        LOG.exception("Continuing after an error in a polling thread.")
