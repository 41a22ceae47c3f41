"""A thread for each interval, as stock has, so that a slow pollster holds up no other interval."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ceilometer.polling.manager import PollingTask
from oslo_log import log
from stevedore.extension import Extension

LOG = log.getLogger(__name__)


class PollingThread:
    """Runs as a pollster in a stock polling task, which stamps, names and sends its samples."""

    default_discovery = "tiered_tick"

    def __init__(
        self,
        manager: Any,
        name: str,
        source: Any,
        poll: Callable[[dict[str, Any]], Iterator[Any]],
        turns: threading.Semaphore,
    ) -> None:
        self._poll = poll
        self._turns = turns
        self._task = PollingTask(manager)
        self._task.add(Extension(name, None, None, self), source)  # type: ignore[arg-type]
        self._executor = ThreadPoolExecutor(1, thread_name_prefix=name)
        self._latest: Future[None] | None = None

    def get_samples(self, manager: Any, cache: dict[str, Any], resources: object) -> Iterator[Any]:
        return self._poll(cache)

    def tick(self) -> Future[None]:
        """As under stock, a run that outlasts its turn is followed at once by one more."""
        return self._next(self._run)

    def stop(self, finish: Callable[[], None]) -> Future[None]:
        last = self._next(finish)
        self._executor.shutdown(wait=False)
        return last

    def _run(self) -> None:
        with self._turns:
            self._task.poll_and_notify()

    def _next(self, work: Callable[[], None]) -> Future[None]:
        if self._latest:
            # This has no effect on a run that has begun.
            self._latest.cancel()
        self._latest = self._executor.submit(_logging_failure, work)
        return self._latest


def _logging_failure(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:
        LOG.exception("Continuing after an error in a polling thread.")
