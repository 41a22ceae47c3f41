"""Measures that Gnocchi has accepted and metricd has yet to process."""

import logging
import uuid
from contextlib import suppress
from typing import Any

from gnocchi_tiered._storage.records import NO_RECORDS, Array, split_markers

LOG = logging.getLogger(__name__)

_ATTEMPTS = 3


class _Leave(Exception):
    """Ends the processing early. Every incoming driver then keeps the measures."""


def waiting_records(incoming: Any, metric_id: uuid.UUID) -> Array:
    """A metric's backlog. Without it, a change that still waits would be filled over as flat."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return _peek(incoming, metric_id)
        except Exception:
            # There is no lock, and each driver has its own error for what has just been deleted.
            LOG.debug("metricd took the measures of %s meanwhile", metric_id, exc_info=True)
    return _peek(incoming, metric_id)


def _peek(incoming: Any, metric_id: uuid.UUID) -> Array:
    if not incoming.has_unprocessed(metric_id):
        return NO_RECORDS
    with suppress(_Leave), incoming.process_measure_for_metrics([metric_id]) as measures:
        waiting = measures[metric_id]
        raise _Leave
    return split_markers(waiting)[1]
