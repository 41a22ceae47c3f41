"""A tiny qemu guest that looks like a Nova instance, and whose CPU load a test can set."""

import re
import socket
import uuid
from xml.sax.saxutils import escape

import libvirt
import libvirt_qemu

from tests.live.stack.processes import START_TIMEOUT

# libvirt counts CPU time in steps of 10 ms, so this is enough for it to grow every second.
LIGHT_LOAD = 0.03

# The guest's whole operating system. It spins for the first BL/256 of each 55 ms timer period and
# sleeps through the rest, so the load does not depend on the speed of the host. A byte sent to
# the serial port becomes the new BL, and is echoed.
_BOOT_CODE = bytes.fromhex(
    "31db"  #          xor  bx, bx
    "fb"  #            sti
    "f4"  #     sleep: hlt
    "bafd03"  #        mov  dx, 0x3fd    ; serial status
    "ec"  #            in   al, dx
    "a801"  #          test al, 1
    "7406"  #          jz   spin
    "b2f8"  #          mov  dl, 0xf8     ; serial data
    "ec"  #            in   al, dx
    "ee"  #            out  dx, al
    "88c3"  #          mov  bl, al
    "30c0"  #   spin:  xor  al, al
    "e643"  #          out  0x43, al     ; latch the timer's countdown
    "e440"  #          in   al, 0x40
    "e440"  #          in   al, 0x40     ; its high byte
    "f6d0"  #          not  al
    "38d8"  #          cmp  al, bl
    "72f2"  #          jb   spin
    "ebe1"  #          jmp  sleep
)
_BOOT_SECTOR = _BOOT_CODE.ljust(510, b"\0") + b"\x55\xaa"
_DISK_BYTES = 2**20

_DOMAIN = """
<domain type="qemu">
  <name>{guest.domain_name}</name>
  <uuid>{guest.uuid}</uuid>
  <metadata>
    <nova:instance xmlns:nova="http://openstack.org/xmlns/libvirt/nova/1.1">
      <nova:name>{name}</nova:name>
      <nova:flavor name="{flavor}" id="{flavor}">
        <nova:memory>16</nova:memory>
        <nova:disk>1</nova:disk>
        <nova:vcpus>1</nova:vcpus>
      </nova:flavor>
      <nova:owner>
        <nova:user uuid="{guest.user}">user</nova:user>
        <nova:project uuid="{guest.project}">project</nova:project>
      </nova:owner>
      <nova:root type="image" uuid="{guest.image}"/>
    </nova:instance>
  </metadata>
  <memory unit="MiB">16</memory>
  <vcpu>1</vcpu>
  <os><type arch="x86_64">hvm</type></os>
  <features>{features}</features>
  <devices>
    <disk type="file" device="disk">
      <driver name="qemu" type="raw"/>
      <source file="{disk}"/>
      <target dev="vda" bus="virtio"/>
    </disk>
    <interface type="ethernet">
      <target dev="{guest.tap}"/>
      <model type="virtio"/>
      <rom enabled="no"/>
    </interface>
    <serial type="unix"><source mode="bind" path="{serial}"/></serial>
    <controller type="usb" model="none"/>
    <memballoon model="{balloon}"/>
  </devices>
</domain>
"""


class Guest:
    def __init__(self, connection, folder, number, name, project, flavor, load, balloon, hotplug):
        self.uuid = str(uuid.uuid4())
        self.name = name or f"vm-{number}"
        self.project = project or uuid.uuid4().hex
        self.user = uuid.uuid4().hex
        self.image = str(uuid.uuid4())
        self.domain_name = f"instance-{number:08x}"
        self.tap = f"tap{number}"
        self.disk_resource_id = f"{self.uuid}-vda"
        self.nic_resource_id = f"{self.domain_name}-{self.uuid}-{self.tap}"
        self._load = load
        self._serial = folder / f"{number}.serial"
        disk = folder / f"{number}.disk"
        disk.write_bytes(_BOOT_SECTOR.ljust(_DISK_BYTES, b"\0"))
        self.domain = connection.defineXML(
            _DOMAIN.format(
                guest=self,
                name=escape(self.name),
                flavor=flavor,
                disk=disk,
                serial=self._serial,
                balloon="virtio" if balloon else "none",
                features="<acpi/>" * hotplug,
            )
        )

    def start(self):
        """Power on, with counters back at zero, and wait until the guest has booted."""
        self.domain.create()
        self.set_load(self._load)

    def stop(self):
        """Power off. As in Nova, the guest stays defined and is still discovered."""
        self.domain.destroy()

    def pause(self):
        self.domain.suspend()

    def resume(self):
        self.domain.resume()

    def resize(self, flavor):
        """As in Nova, it is stopped, and started again from new XML."""
        self.stop()
        xml = re.sub(r"(<nova:flavor) [^>]*", rf'\1 name="{flavor}" id="{flavor}"', self._xml())
        self.domain = self.domain.connect().defineXML(xml)
        self.start()

    def migrate(self, hypervisor):
        """A cold migration."""
        xml = self._xml()
        remove_domain(self.domain)
        self.domain = hypervisor.connection.defineXML(xml)
        self.start()

    def _xml(self):
        return self.domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE).replace(
            "<model type='virtio'/>", f"<target dev='{self.tap}'/><model type='virtio'/>"
        )

    def attach_network_disk(self, device, socket_path):
        self.domain.attachDevice(
            '<disk type="network" device="disk"><driver name="qemu" type="raw"/>'
            f'<source protocol="nbd"><host transport="unix" socket="{socket_path}"/></source>'
            f'<target dev="{device}" bus="virtio"/></disk>'
        )

    def write(self, alias, length):
        """To a disk, through qemu's monitor, as the guest has no driver for one."""
        command = f'qemu-io -d /machine/peripheral/{alias}/virtio-backend "write 0 {length}"'
        libvirt_qemu.qemuMonitorCommand(
            self.domain, command, libvirt_qemu.VIR_DOMAIN_QEMU_MONITOR_COMMAND_HMP
        )

    def attach_disk(self, device):
        disk = self._serial.with_suffix(f".{device}")
        disk.write_bytes(bytes(_DISK_BYTES))
        self.domain.attachDevice(
            f'<disk type="file" device="disk"><driver name="qemu" type="raw"/>'
            f'<source file="{disk}"/><target dev="{device}" bus="virtio"/></disk>'
        )

    def destroy(self):
        """Delete the guest."""
        remove_domain(self.domain)

    def set_load(self, load):
        """Keep a running guest busy for this share, from 0 to 1, of one core."""
        # A full period would leave the guest no moment at which to read the next load.
        busy_share = bytes([min(round(load * 256), 250)])
        with socket.socket(socket.AF_UNIX) as serial:
            serial.settimeout(START_TIMEOUT)
            serial.connect(str(self._serial))
            serial.sendall(busy_share)
            if serial.recv(1) != busy_share:
                raise ConnectionError(f"{self.name} did not confirm a load of {load}")
        self._load = load


def remove_domain(domain):
    if domain.isActive():
        domain.destroy()
    domain.undefine()
