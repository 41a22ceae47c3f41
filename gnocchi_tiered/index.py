"""Queries of Gnocchi's index.

Its own would build an object for each metric of a batch, at many times the cost of the rest.
"""

import uuid
from collections.abc import Collection, Iterator
from datetime import datetime, timezone
from typing import Any

import sqlalchemy as sa
from gnocchi.indexer import sqlalchemy_base as base

_METRIC, _RESOURCE = base.Metric.__table__, base.Resource.__table__
_PAGE = 1000

# Gnocchi 4.7 added this column, and with it that a measure revives a resource that has ended.
TRACKS_ACTIVITY = "last_measure_timestamp" in _METRIC.c

_IDS: Any = sa.bindparam("ids", expanding=True)
_IS_ACTIVE = _METRIC.c.status == "active"
_METRICS_OF = sa.select(_METRIC.c.resource_id, _METRIC.c.name, _METRIC.c.id).where(
    _METRIC.c.resource_id.in_(_IDS), _IS_ACTIVE
)
_RESOURCES = sa.select(
    _RESOURCE.c.id, _RESOURCE.c.type, _RESOURCE.c.revision_start, _RESOURCE.c.ended_at
).where(_RESOURCE.c.id.in_(_IDS))


def look_up(
    index: Any, resource_ids: list[uuid.UUID]
) -> tuple[dict[uuid.UUID, Any], dict[uuid.UUID, dict[str, uuid.UUID]]]:
    """Each resource that exists, and its metrics' ids by name."""
    with index.facade.independent_reader() as session:
        resources = {row.id: row for row in session.execute(_RESOURCES, {"ids": resource_ids})}
        metrics: dict[uuid.UUID, dict[str, uuid.UUID]] = {each: {} for each in resource_ids}
        for resource_id, name, metric_id in session.execute(_METRICS_OF, {"ids": resource_ids}):
            metrics[resource_id][name] = metric_id
    return resources, metrics


def note_activity(index: Any, ids: list[uuid.UUID]) -> None:
    """So that `metric_inactive_after` does not end their resources."""
    now = datetime.now(timezone.utc).replace(tzinfo=None)
    update = sa.update(_METRIC).where(_METRIC.c.id.in_(_IDS)).values(last_measure_timestamp=now)
    with index.facade.independent_writer() as session:
        session.execute(update, {"ids": ids})


def metrics(index: Any, ids: Collection[uuid.UUID]) -> list[Any]:
    return list(index.list_metrics(attribute_filter={"in": {"id": list(ids)}})) if ids else []


def every_metric(index: Any) -> Iterator[Any]:
    # Not by the indexer's marker, which fails if that metric has just been deleted.
    after = None
    while page := index.list_metrics(limit=_PAGE, attribute_filter=after):
        yield from page
        after = {">": {"id": page[-1].id}}
