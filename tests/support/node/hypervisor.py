"""A stand-in for libvirt beneath Ceilometer's real compute pollsters.

libvirt's bindings need a compiler and system packages, so only tests/live uses the real one.
"""

import uuid
from collections import Counter
from dataclasses import dataclass, field

from ceilometer.compute.discovery import NovaLikeServer
from ceilometer.compute.virt import inspector

from ceilometer_tiered._agent.look import LookError

POWER_STATES = {"running": 1, "paused": 3, "shutdown": 5}


@dataclass
class Instance:
    """Each counter grows at its rate, a second, while the instance runs."""

    id: str
    project: str = "project-1"
    state: str = "running"
    # Whether its monitor is held, so that a look leaves it out.
    busy: bool = False
    flavor: str = "small"
    metadata: dict = field(default_factory=dict)
    disks: list = field(default_factory=lambda: ["vda"])
    memory: float = 512
    rates: dict = field(default_factory=lambda: {"cpu": 1000, "disk": 50, "network": 20})
    counters: Counter = field(default_factory=Counter)
    network_last_read: int | None = None

    @property
    def nic_id(self):
        return f"instance-{self.id[:8]}-{self.id}-tap0"

    def as_discovered(self):
        flavor = {"id": self.flavor, "name": self.flavor, "vcpus": 1, "ram": 2048, "disk": 10}
        return NovaLikeServer(
            id=self.id,
            name=f"vm-{self.id[:8]}",
            flavor=flavor | {"ephemeral": 0},
            image=None,
            tenant_id=self.project,
            user_id="user-1",
            hostId="host-1",
            status="active",
            metadata=self.metadata,
            **{
                "OS-EXT-SRV-ATTR:instance_name": f"instance-{self.id[:8]}",
                "OS-EXT-STS:vm_state": self.state,
            },
        )


class Hypervisor:
    def __init__(self):
        self.instances = {}
        self.calls = Counter()
        self.failing = set()
        self.discoveries = 0
        self._booted = 0

    def boot(self, **options):
        self._booted += 1
        instance = Instance(str(uuid.uuid5(uuid.NAMESPACE_OID, str(self._booted))), **options)
        self.instances[instance.id] = instance
        return instance

    def run_for(self, seconds):
        for instance in self.instances.values():
            for name, rate in instance.rates.items() if instance.state == "running" else ():
                instance.counters[name] += round(rate * seconds)

    def discover(self, *_):
        self.discoveries += 1
        if "discover" in self.failing:
            raise ConnectionError("libvirt is down")
        return [instance.as_discovered() for instance in self.instances.values()]

    def inspect_instance(self, server, duration):
        instance = self._look_up("inspect_instance", server)
        stats = {
            "power_state": POWER_STATES[instance.state],
            "cpu_number": 1,
            "cpu_time": instance.counters["cpu"],
            "memory_actual": 2048,
            "memory_usage": instance.memory,
            "memory_resident": instance.memory,
        }
        # Older releases have fewer meters.
        known = stats.keys() & inspector.InstanceStats.fields
        return inspector.InstanceStats(**{name: stats[name] for name in known})

    def inspect_disks(self, server, duration):
        instance = self._look_up("inspect_disks", server)
        return [inspector.DiskStats(d, *[instance.counters["disk"]] * 7) for d in instance.disks]

    def inspect_vnics(self, server, duration):
        instance = self._look_up("inspect_vnics", server)
        total, before = instance.counters["network"], instance.network_last_read
        instance.network_last_read = total
        stats = dict.fromkeys(inspector.InterfaceStats._fields, total)
        stats |= dict.fromkeys(
            ("rx_bytes_delta", "tx_bytes_delta"), 0 if before is None else total - before
        )
        stats |= {"name": "tap0", "mac": "fa:16:3e:00:00:01", "fref": None, "parameters": {}}
        return [inspector.InterfaceStats(**stats)]

    def inspect_vnic_rates(self, server, duration):
        return inspector.Inspector.inspect_vnic_rates(self, server, duration)

    def _look_up(self, call, server):
        self.calls[call, server.id] += 1
        if call in self.failing:
            raise inspector.NoDataException(call)
        instance = self.instances[server.id]
        if instance.state == "shutdown":
            raise inspector.InstanceShutOffException(server.id)
        return instance


class Look:
    """Stands in for the bulk call. tests/live checks the real one against the stock pollsters."""

    taken_at = 0.0

    def __init__(self, hypervisor):
        self._hypervisor = hypervisor

    def take(self, calls):
        self._hypervisor.calls["look"] += 1
        if "look" in self._hypervisor.failing:
            raise LookError("libvirt does not answer")

    def outline(self):
        instances = self._hypervisor.instances.values()
        return [(each.id, each.state, each.flavor, *each.disks) for each in instances]

    def is_busy(self, server):
        return self._hypervisor.instances[server.id].busy

    def inspect(self, server, call):
        if self.is_busy(server):
            return []
        try:
            found = getattr(self._hypervisor, call)(server, None)
        except inspector.InstanceShutOffException:
            return []
        finally:
            self._hypervisor.calls -= Counter([(call, server.id)])
        return found if isinstance(found, list) else [found]
