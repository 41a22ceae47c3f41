"""One job on a store stops before a step, while another runs as far as the locks let it."""

import collections
import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gnocchi_tiered.objects import FileObjects

OUR_STEPS = ("names", "get", "put", "append", "delete")
STOCKS_STEPS = (
    "_get_or_create_unaggregated_timeseries",
    "_get_splits",
    "_list_split_keys",
    "_store_metric_splits",
    "_store_unaggregated_timeseries",
)


def races(store, first, second):
    """Both jobs' results, for each step of the first. Each race starts from the same files."""
    start = shutil.copytree(store.folder, store.folder.with_suffix(".start"))
    for steps in itertools.count():
        shutil.rmtree(store.folder)
        shutil.copytree(start, store.folder)
        store.restart(with_add_on=True)
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as threads:
            race = _Race(steps, lambda: threads.submit(second, store))
            patch.setattr(store._coordinator, "get_lock", race.get_lock)
            for owner, names in ((FileObjects, OUR_STEPS), (store.driver, STOCKS_STEPS)):
                for name in names:
                    patch.setattr(owner, name, race.watched(getattr(owner, name)))
            result = first(store)
        if not race.overtaking:
            assert steps
            return
        yield result, race.overtaking.result()


class _Race:
    """Stands in for the coordinator too, to know when the second job waits for the first."""

    def __init__(self, steps, start):
        self.overtaking = None
        self._steps, self._start = itertools.count(-steps), start
        self._has_stopped = threading.Event()
        self._locks = collections.defaultdict(threading.Lock)

    def step(self):
        if threading.current_thread() is threading.main_thread() and next(self._steps) == 0:
            self.overtaking = self._start()
            self.overtaking.add_done_callback(lambda _: self._has_stopped.set())
            assert self._has_stopped.wait(60)

    def watched(self, function):
        def call(*arguments, **options):
            self.step()
            return function(*arguments, **options)

        return call

    def get_lock(self, name):
        race, lock = self, self._locks[name]

        class Lock:
            release = lock.release

            def acquire(self, blocking):
                race.step()
                if (is_free := lock.acquire(blocking=False)) or not blocking:
                    return is_free
                race._has_stopped.set()
                return lock.acquire(timeout=60)

        Lock.name = name
        return Lock()
