"""Running jobs side by side, with a progress bar on a terminal. Results come in the jobs' order."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from tqdm import tqdm

_T = TypeVar("_T")
_R = TypeVar("_R")

# Each thread holds a shard in memory, and more would mostly wait for the interpreter.
_MOST_THREADS = 4


def progress(items: Iterable[_T], doing: str, unit: str, total: int | None = None) -> Iterable[_T]:
    return tqdm(items, doing, total, unit=f" {unit}", disable=None, leave=False, delay=0.5)


class Runner(Protocol):
    """What runs jobs. A job may be sent to another process, and may be run twice."""

    def __call__(self, work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
        """The first failure cancels the jobs that have not begun."""


def in_threads(work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
    if len(jobs) < 2:
        yield from map(work, jobs)
        return
    threads = ThreadPoolExecutor(min(_cores(), _MOST_THREADS))
    try:
        yield from progress(threads.map(work, jobs), doing, "parts", len(jobs))
    finally:
        threads.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
