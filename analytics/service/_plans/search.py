"""A plan's series in memory, since no portable index can find a word inside an id."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store.tables import PLAN_SERIES

# The key under which Ceilometer and Gnocchi give an instance's name.
NAME = "display_name"


class _SearchEntry(NamedTuple):
    text: str
    series_hash: str
    project: str | None
    tier: str | None


class SeriesIndex:
    """The searchable text of each series in a plan. It takes about 350 bytes a series."""

    def __init__(self, connection: sa.Connection, plan_id: int) -> None:
        series = PLAN_SERIES.c
        query = sa.select(
            *(series.resource_id, series.meter, series.resource_metadata),
            *(series.series_hash, series.project_id, series.tier),
        ).filter_by(plan_id=plan_id)
        self._entries = sorted(
            _SearchEntry(
                f"{resource}\0{meter}\0{project or ''}\0{metadata.get(NAME, '')}".casefold(),
                series_hash,
                project and sys.intern(project),
                tier and sys.intern(tier),
            )
            for resource, meter, metadata, series_hash, project, tier in connection.execute(query)
        )

    def find(
        self, words: Sequence[str], project: str | None, tier: str | None, untiered: bool
    ) -> list[str]:
        """The hashes of the series that fit, by resource and then by meter."""
        entries = self._entries
        for word in map(str.casefold, words):
            entries = [entry for entry in entries if word in entry.text]
        if project is not None:
            entries = [entry for entry in entries if entry.project == project]
        if tier is not None or untiered:
            entries = [entry for entry in entries if entry.tier == tier]
        return [entry.series_hash for entry in entries]
