"""A libvirtd that is kept apart from the host's own."""

import contextlib
import itertools
import os

import libvirt
import psutil

from tests.live.stack.guest import LIGHT_LOAD, Guest, remove_domain
from tests.live.stack.programs import system_program

# The mount namespace hides the host's libvirt state and the network namespace holds the taps.
# qemu detaches itself from libvirtd, but cannot outlive the first process of a PID namespace.
_NAMESPACES = ("--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")

# The shell stays as that first process, to reap the guests that exit.
_LAUNCH = """
for folder in /run /var/cache/libvirt /var/lib/libvirt /var/log/libvirt; do
    mount -t tmpfs tmpfs "$folder"
done
mount --bind etc /etc/libvirt
"$1" &
wait $!
"""

_QEMU_CONF = """
user = "root"
group = "root"
security_driver = "none"
remember_owner = 0
stdio_handler = "file"
cgroup_controllers = []
namespaces = []
"""


class Hypervisor:
    def __init__(self, supervisor, folder):
        self._supervisor = supervisor
        self.folder = folder
        self._socket = folder / "libvirt-sock"
        self._numbers = itertools.count(1)
        self.connection = None
        self.uri = f"qemu+unix:///system?socket={self._socket}-ro"

    def start(self):
        if os.geteuid() != 0:
            raise PermissionError("Run the live tests as root: libvirtd needs namespaces and taps")
        system_program("qemu-system-x86_64", "qemu-system-x86")
        system_program("mount", "mount")
        unshare = system_program("unshare", "util-linux")
        libvirtd = system_program("libvirtd", "libvirt-daemon-system")
        self._write_configuration()
        daemon = self._supervisor.start(
            "libvirtd", [unshare, *_NAMESPACES, "sh", "-ec", _LAUNCH, "sh", libvirtd], self.folder
        )
        self._pid = daemon.pid
        daemon.wait_until_ready(self._connect)

    def boot(
        self,
        name=None,
        project=None,
        flavor="m1.tiny",
        load=LIGHT_LOAD,
        balloon=True,
        hotplug=False,
        number=None,
    ):
        """Return a running guest. Unless `project` gives an id, it has a project of its own."""
        number = number or next(self._numbers)
        guest = Guest(
            self.connection, self.folder, number, name, project, flavor, load, balloon, hotplug
        )
        guest.start()
        return guest

    def processes(self):
        """libvirtd and its guests."""
        return psutil.Process(self._pid).children(recursive=True)

    @contextlib.contextmanager
    def hanging(self, guest):
        """Freeze a guest's qemu, so that its monitor does not answer."""
        [qemu] = [each for each in self.processes() if guest.uuid in each.cmdline()]
        qemu.suspend()
        try:
            yield
        finally:
            qemu.resume()

    def remove_guests(self):
        for domain in self.connection.listAllDomains():
            remove_domain(domain)

    def _write_configuration(self):
        etc = self.folder / "etc"
        etc.mkdir()
        (etc / "qemu.conf").write_text(_QEMU_CONF)
        (etc / "libvirtd.conf").write_text(
            f'unix_sock_dir = "{self.folder}"\n'
            # There is no polkit to ask, so only the socket's mode keeps other users out.
            'unix_sock_rw_perms = "0700"\n'
            'auth_unix_ro = "none"\n'
            'auth_unix_rw = "none"\n'
        )

    def _connect(self):
        if not self._socket.exists():
            return False
        try:
            self.connection = libvirt.open(f"qemu+unix:///system?socket={self._socket}")
        except libvirt.libvirtError:
            return False
        return True
