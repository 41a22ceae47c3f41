"""The incoming driver: any of Gnocchi's own. It is also the one hook that metricd offers."""

import functools
import logging
import time
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gnocchi import incoming, indexer

from gnocchi_tiered import index as queries
from gnocchi_tiered import log
from gnocchi_tiered.archive import is_written_by_us
from gnocchi_tiered.compaction import Compactor
from gnocchi_tiered.driver import Locked, TieredStorage
from gnocchi_tiered.series import EMPTY, Series, times
from gnocchi_tiered.state import Leaving

LOG = logging.getLogger("gnocchi.tiered")

# In seconds. Stock itself sorts measures that come within its usual processing delay.
_LATE = 60
_SACK_TIMEOUT = 2


class TieredIncoming(incoming.IncomingDriver):  # type: ignore[misc]
    """Comes before the wrapped driver among a class's bases."""

    def __init__(self, conf: Any, greedy: bool, storage: Callable[[], TieredStorage]) -> None:
        super().__init__(conf, greedy)
        self._options, self._load_storage = conf._conf, storage
        self._next_compaction = time.monotonic()

    @functools.cached_property
    def _storage(self) -> TieredStorage:
        return self._load_storage()

    @functools.cached_property
    def compactor(self) -> Compactor:
        return Compactor(self._storage, self, indexer.get_driver(self._options))

    def finish_sack_processing(self, sack: Any) -> None:
        """metricd calls this after each sack, even an empty one, and holds no lock meanwhile."""
        super().finish_sack_processing(sack)
        if time.monotonic() >= self._next_compaction:
            delay = self._options.metricd.metric_processing_delay
            self._next_compaction = time.monotonic() + delay / 2
            try:
                if self.compactor.run():
                    self._next_compaction = time.monotonic()
            except Exception:
                LOG.exception("The logs could not be compacted.")

    def add_measures_batch(self, metrics_and_measures: dict[uuid.UUID, Iterable[Any]]) -> None:
        """Whether a late measure is too old depends on its arrival, which the queue forgets."""
        queued = {}
        for metric_id, each in metrics_and_measures.items():
            measures = np.fromiter(each, EMPTY.dtype)
            is_late = (times(measures) < time.time_ns() - _LATE * 10**9).any()
            if not (is_late and self._store_now(metric_id, measures)):
                queued[metric_id] = measures
        if queued:
            super().add_measures_batch(queued)

    def requeue(self, metric_id: uuid.UUID, measures: Series) -> None:
        super().add_measures_batch({metric_id: measures})

    def _encode_measures(self, measures: Series) -> bytes:
        return measures.tobytes()

    def _store_now(self, metric_id: uuid.UUID, measures: Series) -> bool:
        """False if the metric has no log, or if the measures have to be queued after all."""
        driver = self._storage
        try:
            if not log.pointers(driver.objects.names(indexer.Metric(metric_id, None))):
                return False
            compactor, sack = self.compactor, self.sack_for_metric(metric_id)
            with compactor.sack(sack, [metric_id], _SACK_TIMEOUT) as queued:
                for metric in queries.metrics(compactor.index, [metric_id]):
                    # It may have been handed back before the lock was free.
                    if not is_written_by_us(names := driver.objects.names(metric)):
                        raise Leaving
                    archive = driver.archive(metric, names)
                    archive.compact(queued.get(metric_id, EMPTY), posted=measures)
                    driver.note_measures(metric, measures, compactor.index)
        except (Leaving, Locked):
            return False
        except Exception:
            LOG.exception("Late measures of %s are queued, as they could not be stored.", metric_id)
            return False
        return True
