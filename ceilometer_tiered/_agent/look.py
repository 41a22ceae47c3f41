"""One bulk call to libvirt, turned into what Ceilometer's inspector would have found.

The stock inspector itself does the turning, on a stand-in for the domain. So each release's own
arithmetic holds, such as that `cpu` adds up the vCPUs' running and waiting times.
"""

import copy
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, TimeoutError
from typing import Any

from ceilometer.compute.virt.inspector import InstanceShutOffException
from ceilometer.compute.virt.libvirt import utils
from ceilometer.compute.virt.libvirt.inspector import LibvirtInspector, libvirt
from lxml import etree

from ceilometer_tiered.config import WATCHED_CALLS

CALLS = WATCHED_CALLS

# Seconds to wait for a look: this, and a multiple of what the last one took.
_PATIENCE, _PATIENCE_IN_LOOKS = 2.0, 5
_MOST_HUNG_AT_ONCE = 3
# Nova's own queries hold a guest for moments only.
_PAUSES_FOR_BUSY = (0.05, 0.15)
# A guest's XML is read again after so many looks, as parts of it can change unnoticed.
LOOKS_BEFORE_REREADING = 6
_MEMORY_KEYS = ("available", "usable", "unused", "rss", "swap_in", "swap_out")
_NIC_KEYS = tuple(f"{w}.{key}" for w in ("rx", "tx") for key in ("bytes", "pkts", "errs", "drop"))

_Stats = Mapping[str, Any]


class LookError(Exception):
    """The whole look failed."""


class LibvirtLook:
    """Takes looks at all of a host's guests, and answers for each guest from the last one."""

    def __init__(self, inspector: Any) -> None:
        self._inspector = _InspectorOfLook(inspector)
        self._conf = inspector.conf
        self._connection: Any = None
        self._took = 0.0
        self._domains: dict[str, _Domain] = {}
        self.taken_at = 0.0

    @classmethod
    def through(cls, inspector: object) -> "LibvirtLook | None":
        """Only qemu's driver has the statistics that are needed."""
        if isinstance(inspector, LibvirtInspector) and inspector.connection.getType() == "QEMU":
            return cls(inspector)
        return None

    def take(self, calls: Iterable[str]) -> None:
        groups = _groups_for(calls)
        flags = libvirt.VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT
        before, self._domains = self._domains, {}
        for handle, stats in self._ask(lambda link: link.getAllDomainStats(groups, flags)):
            uuid = handle.UUIDString()
            self._domains[uuid] = _Domain(handle, stats, before.get(uuid))
        self.taken_at = time.monotonic()
        for pause in _PAUSES_FOR_BUSY:
            busy = {uuid: each for uuid, each in self._domains.items() if each.is_busy}
            if busy.keys() <= {uuid for uuid, each in before.items() if each.is_busy}:
                break
            time.sleep(pause)
            for handle, stats in self._ask(_asking_again(busy, groups, flags)):
                uuid = handle.UUIDString()
                self._domains[uuid] = _Domain(handle, stats, busy[uuid])

    def outline(self) -> object:
        """Equal for two looks unless a guest, its state, its size or its devices have changed."""
        return {uuid: domain.outline for uuid, domain in self._domains.items()}

    def is_busy(self, instance: Any) -> bool:
        """Whether the guest's monitor was held, so that asking it anything could block."""
        domain = self._domains.get(instance.id)
        return domain is not None and domain.is_busy

    def inspect(self, instance: Any, call: str) -> list[Any] | None:
        """The stock inspector's result, or None for a guest that is newer than the look."""
        domain = self._domains.get(instance.id)
        if domain is None:
            return None
        if domain.is_busy and call != "inspect_vnics":
            return []
        self._inspector.domain = domain
        try:
            found = getattr(self._inspector, call)(instance, None)
            return list(found) if isinstance(found, Iterable) else [found]
        except InstanceShutOffException:
            return []

    def _ask(self, request: Callable[[Any], Any]) -> Any:
        """NOWAIT skips a guest that another call holds, but the first call to a hung one blocks.

        That call is left behind, and so holds the guest, which the next call then skips.
        """
        for _ in range(_MOST_HUNG_AT_ONCE + 1):
            answer: Future[Any] = Future()
            started = time.monotonic()
            threading.Thread(target=self._answer, args=(request, answer), daemon=True).start()
            try:
                found = answer.result(_PATIENCE + _PATIENCE_IN_LOOKS * self._took)
            except TimeoutError:
                # libvirtd serves only five calls of one connection at a time.
                self._connection = None
            else:
                self._took = max(time.monotonic() - started, self._took / 2)
                return found
        raise LookError("libvirt does not answer")

    def _answer(self, request: Callable[[Any], Any], answer: Future[Any]) -> None:
        try:
            connection = self._connection
            if connection is None or not connection.isAlive():
                connection = self._connection = utils.new_libvirt_connection(self._conf)
            answer.set_result(request(connection))
        except Exception as error:
            self._connection = None
            answer.set_exception(LookError(str(error)))


def _groups_for(calls: Iterable[str]) -> int:
    # The balloon's group is always asked for, as it shows whether the guest's monitor was free.
    groups = libvirt.VIR_DOMAIN_STATS_STATE | libvirt.VIR_DOMAIN_STATS_BALLOON
    of_call = {
        "inspect_instance": libvirt.VIR_DOMAIN_STATS_CPU_TOTAL
        | libvirt.VIR_DOMAIN_STATS_VCPU
        | libvirt.VIR_DOMAIN_STATS_PERF,
        "inspect_disks": libvirt.VIR_DOMAIN_STATS_BLOCK,
        "inspect_vnics": libvirt.VIR_DOMAIN_STATS_INTERFACE,
    }
    return int(groups | sum(of_call[call] for call in set(calls)))


def _asking_again(uuids: Iterable[str], groups: int, flags: int) -> Callable[[Any], Any]:
    def request(connection: Any) -> Any:
        handles = [each for each in connection.listAllDomains() if each.UUIDString() in uuids]
        return connection.domainListGetStats(handles, groups, flags) if handles else []

    return request


class _InspectorOfLook(LibvirtInspector):  # type: ignore[misc]
    """The stock inspector, with one domain of a look in the place of its connection."""

    def __init__(self, stock: Any) -> None:
        # The cache has each NIC's last reading, for the delta meters.
        self.conf, self.cache = stock.conf, stock.cache
        self.domain: _Domain | None = None

    @property
    def connection(self) -> Any:
        return self.domain

    def _lookup_by_uuid(self, instance: Any) -> Any:
        return self.domain


class _Domain:
    """Answers the inspector's calls to libvirt from one guest's bulk statistics."""

    def __init__(self, handle: Any, stats: _Stats, before: "_Domain | None") -> None:
        self._handle = handle
        self._stats = stats
        self._disks, self._nics = _prefixes(stats, "block"), _prefixes(stats, "net")
        self.is_busy = handle.ID() > 0 and "balloon.rss" not in stats
        paths = [stats.get(f"{prefix}path") for prefix in self._disks.values()]
        sizes = map(stats.get, ("state.state", "balloon.maximum", "vcpu.current"))
        self.outline: object = handle.ID(), *sizes, *self._disks, *self._nics, *paths
        self._devices: bytes | None = None
        self._age = 0
        if before and before.outline == self.outline and before._age + 1 < LOOKS_BEFORE_REREADING:
            self._devices, self._age = before._devices, before._age + 1

    def XMLDesc(self, flags: int) -> bytes:
        """Only the devices that the inspector reads."""
        if self._devices is None:
            whole, domain = etree.fromstring(self._handle.XMLDesc(0)), etree.Element("domain")
            wanted = whole.xpath("devices/disk | devices/interface | devices/memballoon")
            etree.SubElement(domain, "devices").extend(map(copy.deepcopy, wanted))
            self._devices = bytes(etree.tostring(domain))
        return self._devices

    def info(self) -> list[Any]:
        keys = ("state.state", "balloon.maximum", "balloon.current", "vcpu.current")
        return [self._stats.get(key) for key in keys]

    def domainListGetStats(self, domains: object, groups: int) -> list[tuple[object, _Stats]]:
        return [(self, self._stats)]

    def memoryStats(self) -> dict[str, int]:
        stats = self._stats
        found = {key: stats[f"balloon.{key}"] for key in _MEMORY_KEYS if f"balloon.{key}" in stats}
        if b'<memballoon model="virtio' in self.XMLDesc(0):
            found["actual"] = stats["balloon.current"]
        return found

    def interfaceStats(self, name: str) -> list[int]:
        return self._read(self._nics, name, _NIC_KEYS)

    def blockStats(self, device: str) -> list[int]:
        # As from qemu's driver, which counts no errors.
        return [
            *self._read(self._disks, device, ("rd.reqs", "rd.bytes", "wr.reqs", "wr.bytes")),
            -1,
        ]

    def blockStatsFlags(self, device: str, flags: int) -> dict[str, int]:
        reading, writing = self._read(self._disks, device, ("rd.times", "wr.times"))
        return {"rd_total_times": reading, "wr_total_times": writing}

    def _read(self, prefixes: Mapping[str, str], device: str, keys: Iterable[str]) -> list[int]:
        try:
            return [self._stats[prefixes[device] + key] for key in keys]
        except KeyError:
            # The inspector then skips the device, as when its own call fails.
            raise libvirt.libvirtError(f"the look left out {device}") from None


def _prefixes(stats: _Stats, group: str) -> dict[str, str]:
    """The start of each device's keys, by its name."""
    prefixes = (f"{group}.{number}." for number in range(stats.get(f"{group}.count", 0)))
    return {stats.get(f"{prefix}name", ""): prefix for prefix in prefixes}
