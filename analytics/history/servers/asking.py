"""What reading from Gnocchi and from Prometheus share."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from analytics.compute.progress import progress
from analytics.http import HttpError

_T = TypeVar("_T")
_R = TypeVar("_R")

SAMPLES_AT_ONCE = 16_000_000
_THREADS, _AHEAD = 4, 16


@contextmanager
def understanding(server: str) -> Iterator[None]:
    """Blames the server for a reply of the wrong shape."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError):
        cause = f"{server} sent a reply that is not of its API"
        raise HttpError(cause, "Check the address, and any proxy between") from None


def in_parallel(work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
    """Results in order. The first failure cancels the jobs that have not begun."""
    threads = ThreadPoolExecutor(_THREADS)
    try:
        # Only a few are asked for ahead, so that replies do not pile up in memory.
        coming = deque(threads.submit(work, job) for job in jobs[:_AHEAD])
        for index in progress(range(len(jobs)), doing, "requests"):
            coming.extend(
                threads.submit(work, job) for job in jobs[index + _AHEAD : index + _AHEAD + 1]
            )
            yield coming.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)
