"""From Gnocchi's ids and searches to the resources that the pollster sees, with few requests."""

import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from analytics.common.http import StatusError
from analytics.profile_sources.alarms.rules import OfMetric, OfResource, OfSearch, Target
from analytics.profile_sources.rest import (
    CatalogService,
    NotInCatalogError,
    batches,
    listed,
    listing,
    reply_of,
)
from analytics.profile_sources.source import literals
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.policy import Globs

_Lookup = OfResource | OfMetric | OfSearch

# A lifetime is drawn from this range, so that no one sync renews everything.
_LIFETIME = (900, 1800)
_CLOCK_SKEW = 120
_PAGE = 1000
_IDS_PER_SEARCH = 500
_QUERIES_PER_SEARCH = 50
_ATTRIBUTES = ("id", "original_resource_id", "project_id", "type", "metrics")
_ACCOUNTS = ("swift_account", "ceph_account")
_RESOURCE_TYPE = re.compile(r"\w[\w.-]*")
_LONGEST_ID = 289


@dataclass(frozen=True)
class GnocchiResource:
    globs: Globs
    project: str
    metrics: tuple[str, ...]


Found = tuple[GnocchiResource, ...] | None


class GnocchiIndex:
    def __init__(self, gnocchi: CatalogService, clock: Callable[[], float] = time.time) -> None:
        self._gnocchi = gnocchi
        self._clock = clock
        self._found: dict[_Lookup, Found] = {}
        self._expiry: dict[_Lookup, float] = {}
        self._synced = clock()

    def resolve(self, targets: Iterable[Target]) -> dict[_Lookup, Found]:
        """The resources behind each target, or None for one that cannot be resolved."""
        now = self._clock()
        wanted = dict.fromkeys(each for each in targets if isinstance(each, _Lookup))
        self._expiry = {key: end for key, end in self._expiry.items() if end > now}
        self._found = {key: self._found[key] for key in self._expiry}
        try:
            with reply_of("Gnocchi"):
                self._forget_changed()
                self._synced = now
                fresh = [each for each in wanted if each not in self._found]
                self._find_resources([each for each in fresh if isinstance(each, OfResource)])
                for target in fresh:
                    if not isinstance(target, OfResource):
                        self._find(target)
        except NotInCatalogError:
            # A cloud may have just Prometheus, and Aodh lets a composite name Gnocchi anyway.
            return dict.fromkeys(wanted)
        return {each: self._found.get(each) for each in wanted}

    def _remember(self, target: _Lookup, found: Found) -> None:
        self._found[target] = found
        self._expiry[target] = self._clock() + random.uniform(*_LIFETIME)

    def _forget_changed(self) -> None:
        """Drops the searches that a resource may have joined since the last sync."""
        since = datetime.fromtimestamp(self._synced - _CLOCK_SKEW, UTC).isoformat()
        by_type = defaultdict(list)
        for target, found in self._found.items():
            if isinstance(target, OfSearch) and found is not None:
                by_type[target.resource_type].append(target)
        for resource_type, searches in by_type.items():
            for batch in batches(searches, _QUERIES_PER_SEARCH):
                either = {"or": [json.loads(each.query) for each in batch]}
                query = {"and": [{">=": {"revision_start": since}}, either]}
                with suppress(StatusError):
                    if not self._page(resource_type, query, 1):
                        continue
                for target in batch:
                    del self._found[target], self._expiry[target]

    def _find_resources(self, targets: Sequence[OfResource]) -> None:
        # Gnocchi hashes any other id with its creator's, so it is sought as the original id.
        keys = {each: _canonical(each.resource_id) for each in targets}
        uuids = set(filter(None, keys.values()))
        names = {each.resource_id for each in targets if not keys[each]}
        found = defaultdict(list)
        for attribute, ids in (("id", uuids), ("original_resource_id", filter(_is_id, names))):
            for batch in batches(sorted(ids), _IDS_PER_SEARCH):
                for resource in self._search("generic", {"in": {attribute: batch}}, retry=True):
                    found[resource[attribute].text()].append(_resource(resource, ()))
        for target, key in keys.items():
            # One that is missing is sought again at the next sync, as it may be about to appear.
            if resources := found.get(key or target.resource_id):
                self._remember(target, tuple(resources))

    def _find(self, target: OfMetric | OfSearch) -> None:
        try:
            found = self._metric(target) if isinstance(target, OfMetric) else self._members(target)
            self._remember(target, found)
        except TieredError as error:
            # A tenant's query can make Gnocchi fail. Only if a plain one fails too is it down.
            self._page("generic", {"=": {"id": str(UUID(int=0))}}, 1, retry=True)
            if isinstance(error, StatusError) and error.status in (400, 404):
                self._remember(target, None)

    def _metric(self, target: OfMetric) -> Found:
        if not (metric_id := _canonical(target.metric_id)):
            return None
        metric = self._gnocchi.ask(f"/v1/metric/{metric_id}")
        if not metric["resource"]:
            # Ceilometer's metrics all belong to resources.
            return None if metric["resource_id"] or not metric["id"] else ()
        return (_resource(metric["resource"], (metric["name"].text(),)),)

    def _members(self, target: OfSearch) -> Found:
        try:
            query = json.loads(target.query)
            if not isinstance(query, dict) or _has_hashed_id(query):
                return None
        except (ValueError, RecursionError):
            return None
        if not _RESOURCE_TYPE.fullmatch(target.resource_type):
            return None
        return tuple(
            _resource(each, tuple(name for name, _ in each["metrics"].entries()))
            for each in self._search(target.resource_type, query)
        )

    def _search(self, resource_type: str, query: object, retry: bool = False) -> Iterator[Field]:
        return listing(
            "Gnocchi", lambda at: self._page(resource_type, query, _PAGE, at, retry), "id"
        )

    def _page(
        self,
        resource_type: str,
        query: object,
        limit: int,
        marker: str | None = None,
        retry: bool = False,
    ) -> list[Field]:
        """A page of a search. Tenants' queries are not retried: bad ones would slow each sync."""
        params = {"limit": limit, "sort": "id:asc", "marker": marker, "attrs": _ATTRIBUTES}
        path = f"/v1/search/resource/{resource_type}"
        return listed(self._gnocchi.ask(path, params, query, retry=retry))


def _resource(resource: Field, metrics: tuple[str, ...]) -> GnocchiResource:
    return GnocchiResource(_globs(resource), resource["project_id"].text(""), metrics)


def _globs(resource: Field) -> Globs:
    """Globs of the id that the pollster sees. The publisher writes its every '/' as '_'."""
    stored, project = resource["original_resource_id"].text(), resource["project_id"].text("")
    if resource["type"].text() in _ACCOUNTS and project and stored.startswith(f"{project}_"):
        return literals([stored.replace(f"{project}_", f"{project}/", 1)])
    exact = literals([stored])
    return (*exact, exact[0].replace("_", "[_/]")) if "_" in stored else exact


def _canonical(text: str) -> str | None:
    try:
        return str(UUID(text))
    except ValueError:
        return None


def _is_id(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_ID and text.isprintable()


def _has_hashed_id(query: object) -> bool:
    """Whether a query has an id that is no UUID, and so means another resource to each user."""
    if isinstance(query, list):
        return any(map(_has_hashed_id, query))
    if not isinstance(query, dict):
        return False
    ids = query.get("id", [])
    named: Collection[object] = ids if isinstance(ids, list) else [ids]
    return not all(_canonical(str(each)) for each in named) or _has_hashed_id([*query.values()])
