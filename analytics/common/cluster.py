"""Running jobs on the workers of a Dask scheduler."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from analytics.common.parallel import Runner, progress
from ceilometer_tiered.core import TieredError

__all__ = ["on_cluster"]

LOG = logging.getLogger(__name__)

_T = TypeVar("_T")
_R = TypeVar("_R")

_SECONDS_TO_CONNECT = 30
# How long a run waits with no worker at all, at its start or after the last one has died.
_SECONDS_WITHOUT_WORKERS = 120
_SAME_INSTALL = (
    "Install the same ceilometer-tiered[analytics,dask] on the scheduler and each worker"
)


@contextmanager
def on_cluster(address: str) -> Iterator[Runner]:
    try:
        from distributed import Client
    except ImportError:
        raise TieredError(
            "--scheduler needs Dask, which is not installed",
            "In the project's checkout, run: pip install '.[analytics,dask]'",
        ) from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise TieredError(
            f"the Dask scheduler at {address} cannot be reached: {error}",
            "Give its address as tcp://HOST:8786, and check that it is running",
        ) from None
    try:
        yield partial(_run, client)
    finally:
        client.close()


def _run(client: Any, work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
    # A job is bound to its function, because Dask would take arguments apart to look for tasks.
    futures = deque(client.submit(_Job(work, job), pure=False) for job in jobs)
    try:
        for _ in progress(jobs, doing, "parts"):
            yield _result(client, futures.popleft())
    finally:
        for future in futures:
            future.release()


class _Job:
    def __init__(self, work: Callable[[_T], object], job: _T) -> None:
        self._call = partial(work, job)

    def __call__(self) -> object:
        try:
            return self._call()
        except TieredError as error:
            # Its subclasses cannot be pickled, and a raised error is logged as a worker's crash.
            return TieredError(error.cause, error.remedy)


def _result(client: Any, future: Any) -> Any:
    from distributed import KilledWorker

    try:
        result = _wait(client, future)
    except KilledWorker:
        raise TieredError(
            "one part of the work killed each Dask worker that tried it",
            "See the workers' logs, and allow each a gigabyte of memory for each thread",
        ) from None
    except (CancelledError, OSError):
        raise TieredError(
            "the Dask scheduler went away, or cancelled the work", "See its log, and run this again"
        ) from None
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise TieredError(
            f"the Dask cluster cannot run the work: {cause}", _SAME_INSTALL
        ) from error
    if isinstance(result, TieredError):
        raise result
    return result


def _wait(client: Any, future: Any) -> Any:
    """Wait for a job.

    Dask gives a dead worker's jobs to the others, but would wait for ever if there are none.
    """
    idle = 0
    while idle < _SECONDS_WITHOUT_WORKERS:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            idle = 0 if client.nthreads() else idle + 1
            if idle == 1:
                LOG.warning("the Dask scheduler has no workers; waiting for one")
    raise TieredError(
        f"the Dask scheduler has had no workers for {_SECONDS_WITHOUT_WORKERS} s",
        "Start some with 'dask worker ADDRESS'",
    )
