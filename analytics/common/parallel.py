"""Running jobs side by side, with a progress bar on a terminal. Results come in the jobs' order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Protocol, TypeVar

from tqdm import tqdm

_T = TypeVar("_T")
_R = TypeVar("_R")

# Each thread holds a shard in memory, and more would mostly wait for the interpreter.
_MOST_THREADS = 4
# So that results do not pile up in memory.
_MOST_AHEAD = 16


def progress(items: Iterable[_T], doing: str, unit: str, total: int | None = None) -> Iterable[_T]:
    return tqdm(items, doing, total, unit=f" {unit}", disable=None, leave=False, delay=0.5)


class Runner(Protocol):
    """What runs jobs. A job may be sent to another process, and may be run twice."""

    def __call__(self, work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
        """The first failure cancels the jobs that have not begun."""


def in_threads(
    work: Callable[[_T], _R], jobs: Sequence[_T], doing: str, threads: int | None = None
) -> Iterator[_R]:
    if len(jobs) < 2:
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(threads or min(_cores(), _MOST_THREADS))
    try:
        started = (pool.submit(work, job) for job in jobs)
        coming = deque(islice(started, _MOST_AHEAD))
        for _ in progress(range(len(jobs)), doing, "parts"):
            coming.extend(islice(started, 1))
            yield coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_ahead(items: Iterator[_T]) -> Iterator[_T]:
    """The items, each made in another thread while the one before is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
