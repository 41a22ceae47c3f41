"""One bulk call to libvirt, turned into what Ceilometer's inspector would have found.

The stock inspector itself does the turning, on a stand-in for the domain. So each release's own
arithmetic holds, such as that `cpu` adds up the vCPUs' running and waiting times.
"""

import threading
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, TimeoutError
from contextlib import suppress
from functools import cached_property
from typing import Any

from ceilometer.compute.virt.inspector import InstanceShutOffException
from ceilometer.compute.virt.libvirt import utils
from ceilometer.compute.virt.libvirt.inspector import LibvirtInspector, libvirt
from lxml import etree

# libvirt's groups of statistics, by the names of their VIR_DOMAIN_STATS_ flags.
_GROUPS = {
    "cpu": ("VCPU", "PERF"),
    "cpu total": ("CPU_TOTAL",),
    "memory": ("BALLOON",),
    "disks": ("BLOCK",),
    "nics": ("INTERFACE",),
}
# Seconds to wait for the bulk call: this, and a multiple of what the last one took.
_PATIENCE, _PATIENCE_IN_CALLS = 2.0, 5
_MOST_HUNG_AT_ONCE = 3
_MEMORY_KEYS = ("available", "usable", "unused", "rss", "swap_in", "swap_out")
_NIC_KEYS = tuple(f"{w}.{key}" for w in ("rx", "tx") for key in ("bytes", "pkts", "errs", "drop"))

_Stats = Mapping[str, Any]


class BulkCallFailed(Exception):
    pass


class Guest:
    """What lasts of a domain until its XML changes."""

    def __init__(self, handle: Any, xml: str) -> None:
        self.handle = handle
        self.xml = xml
        # That group is a quarter of the bulk call's cost, and stock needs it only on hosts that do
        # not account for each vCPU.
        self.needs_cpu_total = False

    @cached_property
    def has_balloon(self) -> bool:
        return bool(etree.fromstring(self.xml).xpath("devices/memballoon[@model!='none']"))

    @cached_property
    def network_disks(self) -> list[str]:
        found = etree.fromstring(self.xml).xpath("devices/disk[@type='network']/target/@dev")
        return list(map(str, found))


class _AllStatistics(dict[str, Any]):
    """The bulk call's, and the guest's total CPU time as soon as that is asked for."""

    def __init__(self, guest: Guest, stats: _Stats) -> None:
        super().__init__(stats)
        self._guest = guest

    def get(self, key: str, default: Any = None) -> Any:
        if key.startswith("cpu.") and not self._guest.needs_cpu_total:
            self._guest.needs_cpu_total = True
            link = self._guest.handle.connect()
            self.update(*_statistics(link, {"": self._guest}, {"": ["cpu total"]}).values())
        return super().get(key, default)


class Domain:
    """Answers the inspector's calls from a guest's bulk statistics, and passes on the rest.

    Between default intervals it passes on nothing that needs qemu's monitor, which could block.
    """

    def __init__(self, guest: Guest, stats: _Stats, fast: bool, unforeseen: set[str]) -> None:
        self.guest = guest
        self._handle = guest.handle
        self._stats = stats
        self.fast = fast
        self._unforeseen = unforeseen
        self.power_state = stats.get("state.state", libvirt.VIR_DOMAIN_SHUTOFF)
        self._is_active = self.power_state != libvirt.VIR_DOMAIN_SHUTOFF
        # With NOWAIT, libvirt leaves this out while another call holds the guest's monitor.
        self.is_busy = "balloon.current" in stats and "balloon.rss" not in stats

    def __getattr__(self, name: str) -> Any:
        self._unforeseen.add(name)
        return getattr(self._handle, name)

    def XMLDesc(self, flags: int = 0) -> Any:
        return self._handle.XMLDesc(flags) if flags else self.guest.xml

    def info(self) -> list[Any]:
        return self._info

    @cached_property
    def _info(self) -> list[Any]:
        if not (self._is_active or self.fast):
            return list(self._handle.info())
        keys = ("balloon.maximum", "balloon.current", "vcpu.current")
        return [self.power_state, *map(self._stats.get, keys)]

    def domainListGetStats(self, domains: object, groups: int) -> list[tuple[object, _Stats]]:
        return [(self, _AllStatistics(self.guest, self._stats))]

    def memoryStats(self) -> dict[str, int]:
        stats = self._stats
        found = {key: stats[f"balloon.{key}"] for key in _MEMORY_KEYS if f"balloon.{key}" in stats}
        if found and self.guest.has_balloon:
            found["actual"] = stats["balloon.current"]
        return found

    def interfaceStats(self, name: str) -> Any:
        # The bulk call leaves out what a port does not count, as OVS-DPDK's do not count errors.
        return self._read("net", name, _NIC_KEYS) or self._handle.interfaceStats(name)

    def blockStats(self, device: str) -> Any:
        found = self._read("block", device, ("rd.reqs", "rd.bytes", "wr.reqs", "wr.bytes"))
        # qemu's driver counts no errors.
        return [*found, -1] if found else self._monitor().blockStats(device)

    def blockStatsFlags(self, device: str, flags: int) -> Any:
        if found := self._read("block", device, ("rd.times", "wr.times")):
            return dict(zip(("rd_total_times", "wr_total_times"), found, strict=True))
        return self._monitor().blockStatsFlags(device, flags)

    def blockInfo(self, device: str) -> Any:
        """The bulk call lacks the apparent size of a local file, but has all of a network disk."""
        found = self._read("block", device, ("capacity", "allocation", "physical"))
        if not (found and device in self.guest.network_disks):
            return self._monitor().blockInfo(device)
        capacity, highest_written, physical = found
        return [capacity, highest_written or physical, physical]

    def _monitor(self) -> Any:
        if self.fast:
            raise libvirt.libvirtError("the bulk call left this device out")
        return self._handle

    def _read(self, group: str, device: str, keys: Iterable[str]) -> list[int] | None:
        stats = self._stats
        for number in range(stats.get(f"{group}.count", 0)):
            prefix = f"{group}.{number}."
            if stats.get(f"{prefix}name") == device:
                with suppress(KeyError):
                    return [stats[prefix + key] for key in keys]
        return None


class BulkInspector(LibvirtInspector):  # type: ignore[misc]
    """The stock inspector, with one domain of the last bulk call in the place of its connection."""

    def __init__(self, stock: Any) -> None:
        self.conf, self._stock = stock.conf, stock
        self._link: Any = None
        self._took = 0.0
        self._guests: dict[str, Guest] = {}
        self._domain: Domain | None = None
        # The calls that this release's inspector made, and that `Domain` does not know.
        self.unforeseen: set[str] = set()

    @classmethod
    def beside(cls, inspector: object) -> "BulkInspector | None":
        """Only qemu's driver has the statistics that are needed."""
        if type(inspector) is LibvirtInspector and inspector.connection.getType() == "QEMU":  # type: ignore[attr-defined]
            return cls(inspector)
        return None

    def read_all(self, groups_of: Callable[[str], Collection[str]]) -> dict[str, Domain]:
        """Every guest, by its UUID, with its XML as it is now and these groups of statistics."""

        def request(link: Any) -> tuple[dict[str, Guest], dict[str, _Stats]]:
            guests = dict(filter(None, map(self._guest_of, link.listAllDomains())))
            wanted = {uuid: set(groups_of(uuid)) for uuid in guests}
            for groups in wanted.values():
                # The balloon's group shows whether the monitor, which the disks need, was free.
                groups.update(["memory"] * ("disks" in groups))
            return guests, _statistics(link, guests, wanted)

        self._guests, stats = self._ask(request)
        return {
            uuid: Domain(guest, stats.get(uuid, {}), False, self.unforeseen)
            for uuid, guest in self._guests.items()
        }

    def read(self, groups: Mapping[str, Collection[str]]) -> dict[str, Domain]:
        """Between default intervals: those of these guests that run, as they were last listed."""
        found = self._ask(lambda link: _statistics(link, self._guests, groups))
        return {
            uuid: Domain(self._guests[uuid], stats, True, self.unforeseen)
            for uuid, stats in found.items()
        }

    def inspect(self, domain: Domain, instance: Any, method: str) -> list[Any]:
        # Stock's cache has each NIC's last reading, from which it works out the delta meters. Only
        # a whole reading at a default interval may change it.
        self._domain, self.cache = domain, ChainMap({}, self._stock.cache)
        try:
            found = getattr(self, method)(instance, None)
            results = list(found) if isinstance(found, Iterable) else [found]
        except InstanceShutOffException:
            return []
        if not domain.fast:
            self._stock.cache.update(self.cache.maps[0])
        return results

    @property
    def connection(self) -> Any:
        return self._domain

    def _lookup_by_uuid(self, instance: Any) -> Any:
        return self._domain

    def _guest_of(self, handle: Any) -> tuple[str, Guest] | None:
        uuid = handle.UUIDString()
        try:
            xml = handle.XMLDesc(0)
        except libvirt.libvirtError as error:
            if error.get_error_code() == libvirt.VIR_ERR_NO_DOMAIN:
                return None
            raise
        known = self._guests.get(uuid)
        guest = known if known and known.xml == xml else Guest(handle, xml)
        guest.handle = handle
        return uuid, guest

    def _ask(self, request: Callable[[Any], Any]) -> Any:
        """NOWAIT skips a guest that another call holds, but the first call to a hung one blocks.

        That call is left behind, and so holds the guest, which the next call then skips.
        """
        for _ in range(_MOST_HUNG_AT_ONCE + 1):
            answer: Future[Any] = Future()
            started = time.monotonic()
            threading.Thread(target=self._answer, args=(request, answer), daemon=True).start()
            try:
                found = answer.result(_PATIENCE + _PATIENCE_IN_CALLS * self._took)
            except TimeoutError:
                # libvirtd serves only five calls of one connection at a time.
                self._link = None
            else:
                self._took = max(time.monotonic() - started, self._took / 2)
                return found
        raise BulkCallFailed("libvirt does not answer")

    def _answer(self, request: Callable[[Any], Any], answer: Future[Any]) -> None:
        try:
            link = self._link
            if link is None or not link.isAlive():
                link = self._link = utils.new_libvirt_connection(self.conf)
            answer.set_result(request(link))
        except Exception as error:
            self._link = None
            answer.set_exception(BulkCallFailed(str(error)))


def _statistics(
    link: Any, guests: Mapping[str, Guest], groups: Mapping[str, Iterable[str]]
) -> dict[str, _Stats]:
    """One call for each set of groups. Not of stopped guests, whose disks libvirt would open."""
    flags = (
        libvirt.VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT
        | libvirt.VIR_CONNECT_GET_ALL_DOMAINS_STATS_ACTIVE
    )
    handles: dict[frozenset[str], list[Any]] = {}
    for uuid in groups.keys() & guests.keys():
        handle = guests[uuid].handle
        # A handle belongs to the connection that listed it.
        handle = handle if handle.connect() is link else link.lookupByUUIDString(uuid)
        wanted = frozenset(groups[uuid])
        if "cpu" in wanted and guests[uuid].needs_cpu_total:
            wanted |= {"cpu total"}
        handles.setdefault(wanted, []).append(handle)
    found = {}
    for wanted, listed in handles.items():
        names = {"STATE", *(name for group in wanted for name in _GROUPS[group])}
        stats = sum(getattr(libvirt, f"VIR_DOMAIN_STATS_{name}") for name in names)
        for handle, values in link.domainListGetStats(listed, stats, flags):
            found[handle.UUIDString()] = values
    return found
