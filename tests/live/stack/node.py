"""A node with an /etc and a /var of its own, so that commands can be run as the manual has them.

systemd cannot run here. A stand-in for systemctl runs each unit's ExecStartPre and ExecStart.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.ports import LOOPBACK, answers
from tests.live.stack.programs import system_program
from tests.support.manual import DOCS

SERVICE, NOTIFICATION = "ceilometer-tiered", "ceilometer-agent-notification"
COMPUTE = "ceilometer-agent-compute"

_SCRIPTS = sysconfig.get_path("scripts")
_OWN_FOLDERS = ("etc", "var/lib", "var/backups")
_ENTER = "".join(f"mount --bind {each} /{each}; " for each in _OWN_FOLDERS) + 'exec "$@"'
_PROGRAMS = {
    COMPUTE: "ceilometer-polling --polling-namespaces compute",
    NOTIFICATION: "ceilometer-agent-notification",
}


class Node:
    """`variables` are those of every node's shell, and `env` those of this node's programs."""

    def __init__(self, supervisor, folder, stack, units, variables):
        self._supervisor = supervisor
        self._rabbitmq = stack[0]
        self.folder, self.variables, self.env, self.processes = folder, variables, {}, {}
        unwanted = shutil.ignore_patterns("ceilometer*", "gnocchi", "cloudkitty")
        shutil.copytree("/etc", folder / "etc", symlinks=True, ignore=unwanted)
        for each in (*_OWN_FOLDERS, "etc/ceilometer", "etc/systemd/system"):
            (folder / each).mkdir(parents=True, exist_ok=True)
        self.ceilometer = Ceilometer(supervisor, folder / "etc/ceilometer", *stack)
        for unit in units:
            text = f"[Service]\nExecStart={_SCRIPTS}/{_PROGRAMS.get(unit)}\n"
            if unit == SERVICE:
                shipped = (DOCS.parent / f"etc/systemd/{unit}.service").read_text()
                text = shipped.replace("/usr/local/bin", _SCRIPTS)
            self._unit_file(unit).write_text(text)

    def files(self):
        """All that tierctl could have changed."""
        places = ("etc/ceilometer", "etc/systemd/system", "var/lib/ceilometer")
        found = (path for each in places for path in (self.folder / each).rglob("*"))
        return {
            path: path.read_bytes() for path in found if path.is_file() and path.suffix != ".jsonl"
        }

    def follow(self, lines):
        """Run lines of the manual, and return what the last one wrote."""
        done = None
        for line in lines:
            if line.startswith("systemctl "):
                self.systemctl(*line.split()[1:])
                continue
            name = re.match(r"(?:(\w+)=)?", line)[1]
            done = self.run(f'{line}; echo "${name}"' if name else line)
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
            if name:
                self.variables[name] = done.stdout.strip()
        return done

    def run(self, line):
        inherited = {name: value for name, value in os.environ.items() if name[:3] != "OS_"}
        return subprocess.run(
            self._entering(["sh", "-ec", line]),
            cwd=self.folder,
            env=inherited | self._environment() | {"HOME": str(self.folder)},
            capture_output=True,
            text=True,
            timeout=400,
            check=False,
        )

    def json(self, line):
        done = self.run(f"{line} -f json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def systemctl(self, verb, *words):
        for unit in (word for word in words if self._unit_file(word).exists()):
            if verb in ("stop", "restart", "disable") and unit in self.processes:
                self.processes.pop(unit).stop(timeout=90)
            if verb in ("start", "restart", "enable"):
                self._start(unit)

    def _start(self, unit):
        files = [self._unit_file(unit), *Path(f"{self._unit_file(unit)}.d").glob("*.conf")]
        text = "".join(each.read_text() for each in files)
        self.follow(re.findall(r"^ExecStartPre=(.*)", text, re.M))
        command = self._entering(shlex.split(re.search(r"^ExecStart=(.*)", text, re.M)[1]))
        queue = self.ceilometer.sample_queue
        others = self._rabbitmq.consumers(queue)
        process = self._supervisor.start(unit, command, self.folder, env=self._environment())
        self.processes[unit] = process
        process.wait_until_ready(
            {
                SERVICE: lambda: answers(f"{self.variables['TIERED_URL']}/healthcheck"),
                NOTIFICATION: lambda: self._rabbitmq.consumers(queue) > others,
                COMPUTE: lambda: "Config file: " in process.log(),
            }[unit]
        )

    def _unit_file(self, unit):
        return self.folder / f"etc/systemd/system/{unit}.service"

    def _entering(self, command):
        unshare = system_program("unshare", "util-linux")
        return [unshare, "--mount", "sh", "-ec", _ENTER, "sh", *command]

    def _environment(self):
        path = {"PATH": f"{_SCRIPTS}:{os.environ['PATH']}", "no_proxy": LOOPBACK}
        return {name: str(value) for name, value in (path | self.variables | self.env).items()}
