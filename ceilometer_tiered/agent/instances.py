"""A host's instances as discovery finds them, and what their samples say of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ceilometer import cache_utils
from ceilometer.publisher.utils import meter_message_from_counter

from ceilometer_tiered.agent.readings import Readings, from_messages
from ceilometer_tiered.agent.tiers import Call
from ceilometer_tiered.batch import Resource
from ceilometer_tiered.config.conf import discovers_names
from ceilometer_tiered.core import owner_of

DISCOVERY = "local_instances"


@dataclass(eq=False)
class Instance:
    """It lasts until discovery finds a change, so its metadata is worked out only once."""

    found: Any
    names: tuple[str | None, str | None]
    owners: set[str] = field(default_factory=set)
    # The meters that it was found not to have.
    lacking: set[str] = field(default_factory=set)
    _resources: dict[str, list[tuple[object, Resource]]] = field(default_factory=dict)

    def resource(self, pollster: Any, stats: Any) -> Resource:
        """As in the sample that this stock pollster would make of these statistics."""
        known = self._resources.setdefault(pollster.get_resource_id(self.found, stats), [])
        more = pollster.get_additional_metadata(self.found, stats)
        for other, resource in known:
            if other == more:
                return resource
        [readings] = self.readings([pollster._stats_to_sample(self.found, stats, None)], "", 0, "")
        known.append((more, readings.resources[0]))
        return readings.resources[0]

    def readings(self, samples: list[Any], at: str, interval: int, call: str) -> list[Readings]:
        """A stock pollster's samples, completed as stock's polling task would."""
        for sample in samples:
            sample.timestamp = at
            sample.user_name, sample.project_name = self.names
            self.owners.add(owner_of(sample.resource_id))
        messages = [meter_message_from_counter(sample, "") for sample in samples]
        return from_messages(messages, interval, call)


class Instances:
    def __init__(self, manager: Any) -> None:
        self._manager = manager
        self._names = discovers_names(manager.conf) and cache_utils.get_client(manager.conf)
        self._outlines: Mapping[str, object] = {}
        self._peers: object = None
        self._is_settled = False
        self.current: dict[str, Instance] = {}

    def discover(self, outlines: Mapping[str, object]) -> set[str]:
        """Take each guest's XML and power state, and return the ids of those that have changed.

        Discovery costs as much as the bulk call, and reads no more than those. A guest can change
        between the two, so only a result that came twice in a row is reused.
        """
        manager, known, before, peers = self._manager, self.current, self._outlines, self._peers
        self._outlines, self._peers = outlines, _peers_of(manager)
        is_same = bool(outlines) and (outlines, self._peers) == (before, peers)
        found = [each.found for each in known.values()]
        if not (is_same and self._is_settled):
            found = manager.discover([DISCOVERY], {})
        self.current = {}
        for each in found:
            names = self._name_of("users", each.user_id), self._name_of("projects", each.tenant_id)
            old = known.get(each.id)
            is_kept = old and old.names == names and vars(old.found) == vars(each)
            self.current[each.id] = old if old and is_kept else Instance(each, names)
        is_local = manager.conf.compute.instance_discovery_method == "libvirt_metadata"
        self._is_settled = is_same and is_local and bool(found) and self.current == known
        return {
            uuid
            for uuid, each in self.current.items()
            if each is not known.get(uuid) or outlines.get(uuid, ()) != before.get(uuid)
        }

    def groups_of(self, calls: Iterable[Call]) -> dict[str, set[str]]:
        """By instance. One has several owners if its ports have filters of their own."""
        ids = {owner: uuid for uuid, each in self.current.items() for owner in list(each.owners)}
        found: dict[str, set[str]] = defaultdict(set)
        for owner, group in calls:
            if group and owner in ids:
                found[ids[owner]].add(group)
        return dict(found)

    def calls_of(self, groups: Mapping[str, Iterable[str]]) -> set[Call]:
        return {
            (owner, group)
            for uuid in groups.keys() & self.current.keys()
            for owner in list(self.current[uuid].owners)
            for group in groups[uuid]
        }

    def _name_of(self, kind: str, uuid: str | None) -> Any:
        return self._names.resolve_uuid_from_cache(kind, uuid) if self._names and uuid else None


def _peers_of(manager: Any) -> object:
    """The agents with which this one shares the host's instances: those of the same name."""
    rings = manager.hashrings if manager.partition_coordinator else {}
    ring = rings.get(manager.construct_group_id(manager.conf.host))
    return ring and set(ring.ring.nodes)
