"""The publisher's side of Gnocchi: a batch goes whole to the add-on, or else by stock's calls.

Ceilometer's own publisher still decides what is stored, under which resource and with which
attributes, so that each release's rules hold. Only the sending is done here.
"""

import copy
import hashlib
import math
import re
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from cachetools import LRUCache
from ceilometer.sample import Sample
from gnocchiclient import exceptions
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered.batch import Batch

LOG = log.getLogger(__name__)

ROUTE = "v1/tiered/batch"

# What stock posts at once, and so what its timeout of six seconds is meant for.
_MEASURES_A_REQUEST = 50
_RESOURCES_A_SEARCH = 250
_RESOURCES_REMEMBERED = 100_000
# For so many seconds after the add-on answered, a worker without it is a fault.
_EXPECTED_FOR = 1800
_OF_METADATA = re.compile(r"resource_metadata\.[\w.()|'\"-]+")

# By resource and meter, as Gnocchi's batch call takes them.
Measures = dict[str, dict[str, dict[str, Any]]]
# By resource: its type, what it is created with, and the attributes that are kept up to date.
Resources = dict[str, dict[str, Any]]


class GnocchiPublisher:
    """`stock` is Ceilometer's loaded Gnocchi publisher. Many threads share one of these."""

    def __init__(self, conf: cfg.ConfigOpts, stock: Any) -> None:
        self.has_add_on = False
        self.fault: str | None = None
        self._stock = stock
        self._add_on_expected_until = -math.inf
        self._attributes = _Memory()
        # For each resource, a digest of the attributes last sent and the revision that had them.
        self._sent = _Memory()

    def publish_samples(self, samples: Sequence[Sample]) -> int:
        """Return how many of them Gnocchi now has, or stock would drop on purpose."""
        sound = [each for each in samples if _is_sound(each)]
        measures, resources = self._collect(sound)
        revisions, fault = None, None
        if measures and (batch := getattr(sound[0], "batch", None)):
            measures, revisions, fault = self._post_batch(batch, measures, fast=False)
        lost = 0
        for part in _in_requests(measures):
            lost += _count(part)
            try:
                self._stock.batch_measures(part, resources)
            except Exception as error:
                LOG.error("Gnocchi did not take %d measures: %s", _count(part), error)
                fault = f"Gnocchi did not take some measures: {error}"
            else:
                # Stock takes out the resources that it could not create.
                lost -= _count(part)
        self._update(resources, revisions)
        self.fault = fault
        return len(sound) - lost

    def publish_fast(self, samples: Sequence[Any]) -> int:
        """Stock's calls cannot carry these, as they would change stock's answers."""
        sound = [each for each in samples if _is_sound(each)]
        measures, _ = self._collect(sound)
        if measures:
            measures, _, _ = self._post_batch(sound[0].batch, measures, fast=True)
        return len(sound) - _count(measures)

    def publish_events(self, events: Sequence[Any]) -> None:
        self._stock.publish_events(events)

    def _collect(self, samples: list[Sample]) -> tuple[Measures, Resources]:
        """What stock would post for these samples."""
        # Stock does both once, which the copy below would forget.
        self._stock.ensures_archives_policies()
        _ = self._stock.gnocchi_project_id
        collected: list[tuple[Measures, Resources]] = []
        dry = copy.copy(self._stock)
        dry.metric_map = _Definitions(self._stock.metric_map, self._attributes)
        dry.batch_measures = lambda *arguments: collected.append(arguments)
        dry._if_not_cached = lambda *_: None
        dry.publish_samples(list(samples))
        return collected[0]

    def _post_batch(
        self, batch: Batch, measures: Measures, fast: bool
    ) -> tuple[Measures, dict[str, str] | None, str | None]:
        """Return what is left for stock's calls, the resources' revisions, and any fault."""
        try:
            body = _body(batch, measures, fast)
            reply = self._stock._gnocchi.api.post(ROUTE, json=body).json()
        except exceptions.NotFound:
            self.has_add_on = False
            is_fault = time.monotonic() < self._add_on_expected_until
            fault = "one of Gnocchi's API workers runs without the add-on"
            return measures, None, fault if is_fault else None
        except Exception as error:
            self.has_add_on = False
            LOG.warning("Gnocchi's add-on did not take a batch: %s", error)
            return measures, None, f"Gnocchi's add-on did not take a batch: {error}"
        self.has_add_on = True
        self._add_on_expected_until = time.monotonic() + _EXPECTED_FOR
        # Stock's calls create resources and metrics.
        left: Measures = {}
        for resource, meter in reply["unknown"]:
            left.setdefault(resource, {})[meter] = measures[resource][meter]
        return left, reply["revisions"], None

    def _update(self, resources: Resources, revisions: dict[str, str] | None) -> None:
        """Send the attributes, unless this worker did and nothing has changed the resource since.

        Gnocchi's revision tells of other workers, events and deletions, which a cache cannot.
        """
        digests = {
            name: _digest(resource["resource_extra"])
            for name, resource in resources.items()
            if resource["resource_extra"]
        }
        sent = {name: self._sent.get(name) for name in digests}
        if revisions is None:
            same = [name for name, last in sent.items() if last and last[0] == digests[name]]
            revisions = self._revisions(same)
        for name, digest in digests.items():
            if sent[name] == (digest, revisions.get(name)):
                continue
            kind, attributes = resources[name]["resource_type"], resources[name]["resource_extra"]
            try:
                updated = self._stock._gnocchi.resource.update(kind, name, attributes)
            except Exception as error:
                LOG.error("Gnocchi did not update the %s %s: %s", kind, name, error)
                continue
            self._sent.set(name, (digest, updated["revision_start"]))
            if self._stock.cache:
                # Events, and workers without the plugin, go by this cache.
                self._stock.cache.set(name, self._stock._hash_resource(attributes))

    def _revisions(self, names: list[str]) -> dict[str, str]:
        revisions: dict[str, str] = {}
        for start in range(0, len(names), _RESOURCES_A_SEARCH):
            try:
                found = self._stock._gnocchi.api.post(
                    "v1/search/resource/generic",
                    params={"attrs": ["original_resource_id", "revision_start"]},
                    json={"in": {"id": names[start : start + _RESOURCES_A_SEARCH]}},
                ).json()
            except Exception as error:
                LOG.warning("Updating every resource, as Gnocchi's search failed: %s", error)
                break
            revisions |= {each["original_resource_id"]: each["revision_start"] for each in found}
        return revisions


class _Memory:
    """The most recently used values."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: LRUCache[Any, Any] = LRUCache(_RESOURCES_REMEMBERED)

    def get(self, key: Any) -> Any:
        with self._lock:
            return self._values.get(key)

    def set(self, key: Any, value: Any) -> None:
        with self._lock:
            self._values[key] = value


class _Definitions(dict[str, Any]):
    """Stock's resource definitions by meter, for one call. Each reads a metadata only once."""

    def __init__(self, stock: dict[str, Any], memory: _Memory) -> None:
        wrapped = {each: _reading_once(each, memory) for each in set(stock.values())}
        super().__init__((meter, wrapped[definition]) for meter, definition in stock.items())


def _reading_once(definition: Any, memory: _Memory) -> Any:
    fields = definition.cfg.get("attributes", {}).values()
    if not all(isinstance(each, str) and _OF_METADATA.fullmatch(each) for each in fields):
        return definition
    by_identity: dict[int, dict[str, Any]] = {}

    def sample_attributes(sample: Sample) -> dict[str, Any]:
        metadata = sample.resource_metadata
        if id(metadata) not in by_identity:
            key = (id(definition), _digest(metadata))
            if (attributes := memory.get(key)) is None:
                memory.set(key, attributes := definition.sample_attributes(sample))
            by_identity[id(metadata)] = attributes
        return by_identity[id(metadata)]

    quick = copy.copy(definition)
    quick.sample_attributes = sample_attributes
    return quick


def _is_sound(sample: Sample) -> bool:
    """For one that is not, Gnocchi would refuse its neighbours too."""
    try:
        float(sample.volume)
    except (TypeError, ValueError, OverflowError):
        pass
    else:
        if isinstance(sample.resource_id, str):
            return True
    LOG.error(
        "Gnocchi cannot store the volume %.80r of %s for the resource %.80r",
        *(sample.volume, sample.name, sample.resource_id),
    )
    return False


def _body(batch: Batch, measures: Measures, fast: bool) -> dict[str, Any]:
    """docs/gnocchi.md has the format."""
    meters = {meter.name: meter for meter in batch.meters}
    columns: dict[tuple[str, str], dict[str, Any]] = {}
    for number, metrics in enumerate(measures.values()):
        for name, metric in metrics.items():
            for measure in metric["measures"]:
                if (key := (name, measure["timestamp"])) not in columns:
                    columns[key] = {
                        "name": name,
                        "type": meters[name].type,
                        "interval": meters[name].interval,
                        "timestamp": measure["timestamp"],
                        "resources": [],
                        "values": [],
                    }
                columns[key]["resources"].append(number)
                columns[key]["values"].append(float(measure["value"]))
    return {
        "host": batch.host,
        "run": batch.run,
        "number": batch.number,
        "tick": batch.tick,
        "fast": fast,
        "resources": list(measures),
        "meters": list(columns.values()),
    }


def _in_requests(measures: Measures) -> Iterator[Measures]:
    part: Measures = {}
    size = 0
    for resource, metrics in measures.items():
        more = _count({resource: metrics})
        if part and size + more > _MEASURES_A_REQUEST:
            yield part
            part, size = {}, 0
        part[resource] = metrics
        size += more
    if part:
        yield part


def _count(measures: Measures) -> int:
    return sum(len(each["measures"]) for metrics in measures.values() for each in metrics.values())


def _digest(value: dict[str, Any]) -> bytes:
    return hashlib.blake2s(repr(value).encode(), digest_size=16).digest()
