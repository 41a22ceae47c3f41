"""A stand-in for libvirt's bindings, beneath Ceilometer's real discovery, inspector and pollsters.

The bindings need a compiler and system packages, so only tests/live uses the real ones.
"""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

POWER_STATES = {"running": 1, "paused": 3, "shutdown": 5}
_GROUPS = {"STATE": 1, "CPU_TOTAL": 2, "BALLOON": 4, "VCPU": 8, "INTERFACE": 16, "BLOCK": 32}
_NOWAIT, _ACTIVE, _NO_DOMAIN = 1 << 29, 1, 42
_NIC_KEYS = [f"{way}.{key}" for way in ("rx", "tx") for key in ("bytes", "pkts", "errs", "drop")]
_DISK_KEYS = [f"{way}.{key}" for way in ("rd", "wr") for key in ("reqs", "bytes", "times")]
GIB = 1 << 30


class LibvirtError(Exception):
    def __init__(self, message, code=9):
        super().__init__(message)
        self.get_error_code = lambda: code
        self.get_error_domain = lambda: 10


@dataclass
class Instance:
    """Each counter grows at its rate, a second, while the instance runs."""

    id: str
    project: str = "project-1"
    state: str = "running"
    # Whether another call holds its monitor, so that the bulk call leaves it out.
    busy: bool = False
    flavor: str = "small"
    name: str = ""
    disks: list = field(default_factory=lambda: ["vda"])
    network_disks: bool = False
    nics: list = field(default_factory=lambda: ["tap0"])
    bridge: str = "br-int"
    # As an OVS-DPDK port, which does not count errors.
    dpdk: bool = False
    balloon: bool = True
    # Whether the host accounts for each vCPU's waiting. If not, stock takes the guest's total time.
    schedstats: bool = True
    memory: float = 512
    rates: dict = field(default_factory=lambda: {"cpu": 1000, "disk": 50, "network": 20})
    counters: Counter = field(default_factory=Counter)

    @property
    def nic_id(self):
        return f"instance-{self.id[:8]}-{self.id}-tap0-{self.id[:4]}"


class Hypervisor:
    """The connection too. `calls` counts each call by its name, and by its name and guest."""

    def __init__(self):
        self.instances = {}
        self.calls = Counter()
        self.failing = set()
        self._booted = 0
        self.bindings = SimpleNamespace(
            openReadOnly=lambda uri: self,
            libvirtError=LibvirtError,
            VIR_DOMAIN_SHUTOFF=POWER_STATES["shutdown"],
            VIR_DOMAIN_METADATA_ELEMENT=2,
            VIR_DOMAIN_STATS_PERF=64,
            VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT=_NOWAIT,
            VIR_CONNECT_GET_ALL_DOMAINS_STATS_ACTIVE=_ACTIVE,
            VIR_ERR_NO_DOMAIN=_NO_DOMAIN,
            VIR_ERR_NO_DOMAIN_METADATA=80,
            VIR_ERR_SYSTEM_ERROR=38,
            VIR_ERR_INTERNAL_ERROR=1,
            VIR_FROM_REMOTE=13,
            VIR_FROM_RPC=7,
            **{f"VIR_DOMAIN_STATS_{name}": bit for name, bit in _GROUPS.items()},
        )

    def boot(self, **options):
        self._booted += 1
        instance = Instance(str(uuid.uuid5(uuid.NAMESPACE_OID, str(self._booted))), **options)
        self.instances[instance.id] = instance
        return instance

    def run_for(self, seconds):
        for instance in self.instances.values():
            for name, rate in instance.rates.items() if instance.state == "running" else ():
                instance.counters[name] += round(rate * seconds)

    def note(self, call, guest=None):
        self.calls.update([call, (call, guest)])
        if call in self.failing or "everything" in self.failing:
            raise LibvirtError(f"{call} failed")

    def isAlive(self):
        return True

    def getType(self):
        return "QEMU"

    def listAllDomains(self):
        self.note("listAllDomains")
        return [Domain(self, each) for each in self.instances.values()]

    def lookupByUUIDString(self, name):
        self.note("lookupByUUIDString", name)
        if name not in self.instances:
            raise LibvirtError("no such domain", _NO_DOMAIN)
        return Domain(self, self.instances[name])

    def domainListGetStats(self, domains, groups, flags=0):
        self.note("bulk" if flags & _NOWAIT else "domainListGetStats")
        return [
            (each, each.statistics(groups or sum(_GROUPS.values()), flags & _NOWAIT))
            for each in domains
            if each.UUIDString() in self.instances and (each.is_active or not flags & _ACTIVE)
        ]


class Domain:
    def __init__(self, hypervisor, instance):
        self._hypervisor, self._vm = hypervisor, instance

    @property
    def is_active(self):
        return self._vm.state != "shutdown"

    def connect(self):
        return self._hypervisor

    def UUIDString(self):
        return self._vm.id

    def name(self):
        return f"instance-{self._vm.id[:8]}"

    def state(self):
        self._note("state")
        return [POWER_STATES[self._vm.state], 0]

    def info(self):
        self._note("info")
        return [POWER_STATES[self._vm.state], 2 << 20, 2 << 20, 1, self._vm.counters["cpu"]]

    def metadata(self, *_):
        self._note("metadata")
        return self._metadata()

    def XMLDesc(self, flags=0):
        self._note("XMLDesc")
        vm, kind = self._vm, "network" if self._vm.network_disks else "file"
        disks = [f"<disk type='{kind}'><source/><target dev='{d}'/></disk>" for d in vm.disks]
        nics = [
            f"<interface><mac address='fa:16:3e:00:00:01'/><source bridge='{vm.bridge}'/>"
            f"<target dev='{name}'/></interface>"
            for name in self._nics()
        ]
        balloon = f"<memballoon model='{'virtio' if vm.balloon else 'none'}'/>"
        return (
            f"<domain><metadata>{self._metadata()}</metadata><os><type arch='x86_64'>hvm</type>"
            f"</os><devices>{''.join(disks + nics)}{balloon}</devices></domain>"
        )

    def memoryStats(self):
        self._note("memoryStats")
        return self._memory()

    def interfaceStats(self, name):
        self._note("interfaceStats")
        return list(self._nic().values())

    def blockStats(self, device):
        self._note("blockStats")
        disk = self._disk()
        return [disk["rd.reqs"], disk["rd.bytes"], disk["wr.reqs"], disk["wr.bytes"], -1]

    def blockStatsFlags(self, device, flags):
        self._note("blockStatsFlags")
        return {f"{way}_total_times": self._disk()[f"{way}.times"] for way in ("rd", "wr")}

    def blockInfo(self, device):
        self._note("blockInfo")
        # A local file's apparent size is more than the bulk call says that it takes.
        written = self._vm.counters["disk"]
        return [10 * GIB, written or GIB, GIB if self._vm.network_disks else 11 * GIB]

    def statistics(self, groups, nowait):
        vm, has_monitor = self._vm, not (nowait and self._vm.busy)
        found = {"STATE": {"state.state": POWER_STATES[vm.state]}}
        found["CPU_TOTAL"] = {"cpu.time": 2 * vm.counters["cpu"]}
        found["VCPU"] = {"vcpu.current": 1, "vcpu.maximum": 1}
        found["VCPU"] |= {"vcpu.0.time": vm.counters["cpu"]}
        found["VCPU"] |= {"vcpu.0.wait": 0} if vm.schedstats else {}
        memory = {"current": 2 << 20, "maximum": 2 << 20} | (self._memory() if has_monitor else {})
        found["BALLOON"] = {f"balloon.{k}": value for k, value in memory.items() if k != "actual"}
        counted = {key: value for key, value in self._nic().items() if value >= 0}
        found["INTERFACE"] = _numbered("net", self._nics(), counted)
        sizes = {"capacity": 10 * GIB, "allocation": vm.counters["disk"], "physical": GIB}
        found["BLOCK"] = _numbered("block", vm.disks, self._disk() | sizes if has_monitor else {})
        asked = [name for name, bit in _GROUPS.items() if groups & bit]
        self._hypervisor.calls.update((name, vm.id) for name in asked)
        return {key: value for name in asked for key, value in found[name].items()}

    def _note(self, call):
        self._hypervisor.note(call, self._vm.id)

    def _nics(self):
        return [f"{name}-{self._vm.id[:4]}" for name in self._vm.nics]

    def _nic(self):
        total = self._vm.counters["network"]
        stats = {key: total // (1 + number % 4) for number, key in enumerate(_NIC_KEYS)}
        return stats | ({"tx.errs": -1} if self._vm.dpdk else {})

    def _disk(self):
        total = self._vm.counters["disk"]
        return {key: total * (1, 1, 3, 4, 5, 6)[number] for number, key in enumerate(_DISK_KEYS)}

    def _memory(self):
        used = round(self._vm.memory * 1024)
        balloon = {"actual": 2 << 20, "available": 2 << 20, "usable": (2 << 20) - used}
        return {"rss": used} | (balloon if self._vm.balloon else {})

    def _metadata(self):
        vm = self._vm
        return (
            f"<instance><name>{vm.name or f'vm-{vm.id[:8]}'}</name>"
            f"<flavor name='{vm.flavor}' id='{vm.flavor}'><memory>2048</memory><disk>10</disk>"
            f"<vcpus>1</vcpus></flavor><owner><user uuid='user-1'/><project uuid='{vm.project}'/>"
            "</owner></instance>"
        )


def _numbered(group, names, stats):
    found = {f"{group}.count": len(names)}
    for number, name in enumerate(names):
        found |= {f"{group}.{number}.{k}": value for k, value in (stats | {"name": name}).items()}
    return found
