"""A Ceph cluster of one monitor and one BlueStore OSD, and its S3 and Swift gateway."""

import json
import sys
import uuid
from pathlib import Path

from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, free_port, is_listening
from tests.live.stack.programs import system_program
from tests.support import add_on

_DEBIAN_MODULES = Path("/usr/lib/python3/dist-packages")
_ACCOUNT, _SECRET = "gnocchi", "not-a-secret"


class Ceph:
    def __init__(self, supervisor, folder):
        self._supervisor, self._folder = supervisor, folder
        self._config = folder / "ceph.conf"
        self._gateway_port, self._has_gateway = free_port(), False
        self.cluster = None

    def start(self):
        fsid, address = uuid.uuid4(), f"[v2:{LOOPBACK}:{free_port()}]"
        write_ini(self._config, {"global": self._options(fsid, address)})
        (self._folder / "osd").mkdir()
        monitor_map = self._folder / "monmap"
        self._run("monmaptool", "--create", "--addv", "a", address, "--fsid", fsid, monitor_map)
        self._run("ceph-mon", "--mkfs", "-i", "a", "--monmap", monitor_map)
        self._start("ceph-mon", "-i", "a")
        self.cluster = _import_rados(self._folder).Rados(conffile=str(self._config))
        self.cluster.connect()
        self._command(prefix="osd new", uuid=str(osd := uuid.uuid4()))
        self._run("ceph-osd", "--mkfs", "-i", "0", "--osd-uuid", osd)
        # Without an admin socket, it would never answer `counters`.
        self._start("ceph-osd", "-i", "0", "--admin-socket=osd.socket").wait_until_ready(
            lambda: json.loads(self._command(prefix="osd stat", format="json"))["num_up_osds"]
        )

    def new_pool(self):
        """Gnocchi's [storage] options for it."""
        name = f"gnocchi-{uuid.uuid4().hex[:8]}"
        self.cluster.create_pool(name)
        return {"driver": "ceph", "ceph_pool": name, "ceph_conffile": self._config}

    def new_bucket(self):
        return {
            "driver": "s3",
            "s3_endpoint_url": self._gateway(),
            "s3_region_name": "default",
            "s3_access_key_id": _ACCOUNT,
            "s3_secret_access_key": _SECRET,
            "s3_bucket_prefix": f"gnocchi-{uuid.uuid4().hex[:8]}",
        }

    def new_containers(self):
        return {
            "driver": "swift",
            "swift_authurl": f"{self._gateway()}/auth/1.0",
            "swift_user": f"{_ACCOUNT}:swift",
            "swift_key": _SECRET,
            "swift_container_prefix": f"gnocchi-{uuid.uuid4().hex[:8]}",
        }

    def counters(self):
        """The OSD's own count of its clients' operations, and of the bytes that they wrote."""
        _, reply, _ = self.cluster.osd_command(0, json.dumps({"prefix": "perf dump"}), b"")
        counters = json.loads(reply)["osd"]
        return counters["op"], counters["op_in_bytes"]

    def bytes_in(self, pool):
        with self.cluster.open_ioctx(pool) as objects:
            return sum(each.stat()[0] for each in objects.list_objects())

    def _gateway(self):
        if not self._has_gateway:
            self._has_gateway = True
            self._start("radosgw").wait_until_ready(lambda: is_listening(self._gateway_port))
            user = (f"--uid={_ACCOUNT}", f"--secret={_SECRET}")
            s3 = (f"--access-key={_ACCOUNT}", "--display-name=Gnocchi", "--max-buckets=0")
            self._run("radosgw-admin", "user", "create", *user, *s3)
            swift = (f"--subuser={_ACCOUNT}:swift", "--key-type=swift", "--access=full")
            self._run("radosgw-admin", "subuser", "create", *user, *swift)
        return f"http://{LOOPBACK}:{self._gateway_port}"

    def _command(self, **command):
        status, reply, error = self.cluster.mon_command(json.dumps(command), b"")
        assert not status, error
        return reply

    def _run(self, program, *arguments):
        self._supervisor.run(program, self._words(program, *arguments), self._folder)

    def _start(self, program, *arguments):
        return self._supervisor.start(program, self._words(program, "-f", *arguments), self._folder)

    def _words(self, program, *arguments):
        return [system_program(program, "Ceph"), "-c", self._config, *arguments]

    def _options(self, fsid, address):
        return {
            "fsid": fsid,
            "mon_host": address,
            "public_addr": LOOPBACK,
            "cluster_addr": LOOPBACK,
            "ms_bind_msgr1": "false",
            # The gateway would insist on encryption, which needs keys.
            "ms_mon_client_mode": "crc",
            **dict.fromkeys(
                (f"auth_{w}_required" for w in ("cluster", "service", "client")), "none"
            ),
            "run_dir": self._folder,
            "admin_socket": "",
            "log_file": self._folder / "$name.log",
            "crash_dir": self._folder,
            "mon_cluster_log_file": self._folder / "cluster.log",
            "mon_data": self._folder / "mon",
            "mon_data_avail_crit": 1,
            "paxos_propose_interval": 0.05,
            "osd_data": self._folder / "osd",
            "bluestore_block_size": 4 << 30,
            "bluestore_block_create": "true",
            "osd_pool_default_size": 1,
            "osd_pool_default_pg_num": 4,
            "osd_pool_default_pgp_num": 4,
            "osd_crush_chooseleaf_type": 0,
            "rgw_frontends": f"beast endpoint={LOOPBACK}:{self._gateway_port}",
            "rgw_data": self._folder,
            "rgw_thread_pool_size": 16,
        }


def _import_rados(folder):
    """Debian's module, which is built for Debian's Python, without the rest of Debian's."""
    pattern = f"rados.cpython-{sys.version_info.major}{sys.version_info.minor}-*.so"
    modules = folder / "python"
    modules.mkdir()
    if not (found := list(_DEBIAN_MODULES.glob(pattern))):
        raise FileNotFoundError(f"{pattern} is missing: install python3-rados, as in bindep.txt")
    (modules / found[0].name).symlink_to(found[0])
    add_on.import_from(modules)
    import rados
    from gnocchi.common import ceph
    from gnocchi.incoming import ceph as incoming
    from gnocchi.storage import ceph as storage

    # Gnocchi looked for it when it was first imported.
    ceph.rados = incoming.rados = storage.rados = rados
    return rados
