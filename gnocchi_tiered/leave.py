"""Hands every metric back to stock Gnocchi. It is safe while agents run, and can be run again."""

from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from gnocchi_tiered import index as queries
from gnocchi_tiered.archive import is_written_by_us
from gnocchi_tiered.compaction import Compactor, by_host
from gnocchi_tiered.series import EMPTY
from gnocchi_tiered.sparse import Sparse, ticks_holder


class Unfinished(Exception):
    pass


def remaining(compactor: Compactor) -> Iterator[Any]:
    """The metrics that stock Gnocchi could not read whole."""
    driver = compactor.driver
    for metric in tqdm(queries.every_metric(compactor.index), unit=" metrics", disable=None):
        # In this order, as metricd writes a head before it deletes a journal.
        if Sparse(driver, metric).journal or driver.objects.names(metric):
            yield metric


def hand_back(compactor: Compactor, incoming: Any) -> int:
    """Return how many metrics were handed back."""
    driver, done = compactor.driver, set()
    # From here on the route refuses, and publishers use stock's calls.
    driver.state.set_leaving(True)
    is_clean = False
    # Stock cannot read what is left, so the last round must find nothing.
    while not is_clean:
        is_clean = _empty_logs(compactor)
        for metric in remaining(compactor):
            is_clean = False
            done.add(metric.id)
            with compactor.sack(incoming.sack_for_metric(metric.id), [metric.id]) as queued:
                names = driver.objects.names(metric)
                if is_written_by_us(names) or not names:
                    driver.archive(metric, names).compact(queued.get(metric.id, EMPTY))
                elif metric.id in queued:
                    incoming.requeue(metric.id, queued[metric.id])
                driver.archive(metric, driver.objects.names(metric)).hand_back()
    for metric in queries.every_metric(compactor.index):
        if holder := ticks_holder(metric):
            driver._delete_metric(holder)
    return len(done)


def _empty_logs(compactor: Compactor) -> bool:
    """Return whether there were none. A log goes at its second compaction, which finds it idle."""
    were_none = True
    while hosts := by_host(compactor.driver.logs.names()):
        were_none = False
        for host, names in hosts.items():
            with compactor.driver.lock(f"compaction-{host}", wait=600):
                if not compactor.compact(names):
                    raise Unfinished("Some readings could not be stored, for the reasons above.")
    return were_none
