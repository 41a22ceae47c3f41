"""What reading from Gnocchi and from Prometheus share."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from analytics.compute.progress import progress
from analytics.http import HttpError

_T = TypeVar("_T")
_R = TypeVar("_R")

_THREADS = 4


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
        for future in progress([threads.submit(work, job) for job in jobs], doing, "requests"):
            yield future.result()
    finally:
        threads.shutdown(cancel_futures=True)
