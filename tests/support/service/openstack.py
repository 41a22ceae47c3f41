"""What Ceilometer sends to the ledger, made by its own definitions and pollsters.

The services' payloads are written here, after their source.
"""

import tempfile
import uuid
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import ceilometer
from ceilometer import service
from ceilometer.compute.pollsters.util import make_sample_from_instance
from ceilometer.event.converter import setup_events
from ceilometer.load_balancer.octavia import LoadBalancerOperatingStatusPollster
from ceilometer.meter.notifications import ProcessMeterNotifications
from ceilometer.network.floatingip import FloatingIPPollster
from ceilometer.publisher.utils import message_from_event, meter_message_from_counter
from ceilometer.volume.cinder import VolumeSizePollster
from oslo_serialization import jsonutils
from stevedore import extension

from ceilometer_tiered.node.ledger_sink import with_definitions

STOCK_DEFINITIONS = Path(ceilometer.__file__).parent / "pipeline/data/event_definitions.yaml"
VOLUME_TYPES = {"ssd": str(uuid.UUID(int=1)), "hdd": str(uuid.UUID(int=2))}


@cache
def _conf():
    return service.prepare_service([], [])


@cache
def _meters():
    return ProcessMeterNotifications(_conf(), None)


@cache
def _converter(is_enabled):
    text = STOCK_DEFINITIONS.read_text()
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(with_definitions(STOCK_DEFINITIONS, text) if is_enabled else text)
        file.flush()
        _conf().set_override("definitions_cfg_file", file.name, "event")
        return setup_events(_conf(), extension.ExtensionManager("ceilometer.event.trait_plugin"))


def stamp(time):
    return datetime.fromtimestamp(time, UTC).replace(tzinfo=None).isoformat()


def id_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def notify(time, event_type, payload, is_enabled=True):
    """The samples and the event of one notification, with or without our event definitions."""
    message = {
        "event_type": event_type,
        "publisher_id": "service.node-a",
        "payload": payload,
        "ctxt": {"project_id": "caller", "user_id": "u"},
        "metadata": {"message_id": str(uuid.uuid4()), "timestamp": stamp(time)},
    }
    made = [meter_message_from_counter(each, "") for each in _meters().build_sample(message)]
    made.append(message_from_event(_converter(is_enabled).to_event("info", message), ""))
    return jsonutils.loads(jsonutils.dumps(made))


def _polled(time, samples):
    return [meter_message_from_counter(each, "") | {"timestamp": stamp(time)} for each in samples]


class Instance:
    def __init__(self, name, created, vcpus=2, project="p"):
        self.name, self.id, self.project = name, id_of(name), project
        self.created, self.launched, self.deleted = created, None, None
        self.vcpus, self.state, self.host = vcpus, "building", "node-a"

    def tell(self, time, work):
        times = {"created_at": self.created, "launched_at": self.launched}
        payload = {
            "instance_id": self.id,
            "display_name": self.name,
            "tenant_id": self.project,
            "user_id": "u",
            "host": self.host,
            "state": self.state,
            "vcpus": self.vcpus,
            "memory_mb": 1024 * self.vcpus,
            "instance_type": f"c{self.vcpus}",
            "instance_flavor_id": str(self.vcpus),
            **{k: stamp(t) if t else "" for k, t in (times | {"deleted_at": self.deleted}).items()},
        }
        return notify(time, f"compute.instance.{work}", payload)

    def do(self, time, work, state=None, **changes):
        """The start and the end of some work, which leaves it in a state."""
        sent = self.tell(time, f"{work}.start")
        self.state = state or self.state
        vars(self).update(changes)
        return sent + self.tell(time, f"{work}.end")

    def build(self):
        return self.do(self.created, "create", "active", launched=self.created)

    def delete(self, time):
        return self.do(time, "delete", "deleted", deleted=time)

    def nic(self, tap="tap0"):
        return f"instance-00000001-{self.id}-{tap}"

    def poll(self, time, meter="cpu", value=0, resource=None):
        flavor = {"id": str(self.vcpus), "name": f"c{self.vcpus}", "vcpus": self.vcpus}
        seen = SimpleNamespace(
            name=self.name,
            id=self.id,
            user_id="u",
            tenant_id=self.project,
            hostId="hashed",
            status="active",
            flavor=flavor | {"ram": 1024 * self.vcpus, "disk": 20, "ephemeral": 0},
            image=None,
            metadata={},
            **{"OS-EXT-SRV-ATTR:host": self.host, "OS-EXT-STS:vm_state": "running"},
        )
        unit = "ns" if meter == "cpu" else "B"
        made = make_sample_from_instance(_conf(), seen, meter, "cumulative", unit, value, resource)
        return _polled(time, [made])


class Volume:
    def __init__(self, name, created, size=100, project="p", volume_type="ssd"):
        self.name, self.id, self.project = name, id_of(name), project
        self.created, self.size, self.type, self.status = created, size, volume_type, "creating"

    def tell(self, time, work, is_enabled=True):
        payload = {
            "volume_id": self.id,
            "display_name": self.name,
            "tenant_id": self.project,
            "user_id": "u",
            "size": self.size,
            "status": self.status,
            "volume_type": VOLUME_TYPES[self.type],
            "created_at": stamp(self.created),
        }
        return notify(time, f"volume.{work}", payload, is_enabled)

    def do(self, time, work, status=None, is_enabled=True, **changes):
        sent = self.tell(time, f"{work}.start", is_enabled)
        self.status = status or self.status
        vars(self).update(changes)
        return sent + self.tell(time, f"{work}.end", is_enabled)

    def build(self):
        return self.do(self.created, "create", "available")

    def delete(self, time):
        self.status = "deleting"
        return self.do(time, "delete", "deleted")

    def poll(self, time):
        listed = SimpleNamespace(
            **dict.fromkeys(("availability_zone", "migration_status", "snapshot_id", "host")),
            id=self.id,
            name=self.name,
            size=self.size,
            status=self.status,
            user_id="u",
            project_id=self.project,
            volume_type=self.type,
            volume_type_id=VOLUME_TYPES[self.type],
            attachments=[],
            source_volume_id=None,
        )
        return _polled(time, VolumeSizePollster(_conf()).get_samples(None, {}, [listed]))


def floating_ip(time, name, status="DOWN"):
    listed = dict.fromkeys(FloatingIPPollster.FIELDS) | {"id": id_of(name), "tenant_id": "p"}
    listed |= {"status": status, "floating_ip_address": "192.0.2.9"}
    return _polled(time, FloatingIPPollster(_conf()).get_samples(None, {}, [listed]))


def load_balancer(time, name, operating="OFFLINE", provisioning="ACTIVE"):
    statuses = {"operating_status": operating, "provisioning_status": provisioning}
    listed = SimpleNamespace(id=id_of(name), name=name, project_id="p", **statuses)
    return _polled(
        time, LoadBalancerOperatingStatusPollster(_conf()).get_samples(None, {}, [listed])
    )
