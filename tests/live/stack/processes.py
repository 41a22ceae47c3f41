"""Child processes that keep a log and do not outlive the test run."""

import contextlib
import os
import pwd
import signal
import subprocess
import threading

import psutil

from tests.support.waiting import wait_until

# Generous, because all servers start at once and may have one core between them.
START_TIMEOUT = 180


class ProcessError(Exception):
    def __init__(self, process, problem):
        super().__init__(f"{process.name} {problem}. Its log ends:\n{process.log_tail()}")


class Process:
    """A command that leads its own process group, with `folder` as its home."""

    def __init__(self, name, command, folder, env=None, user=None):
        self.name = name
        self.log_path = folder / f"{name}.log"
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=_inherited_environment() | {"HOME": str(folder)} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **_identity(user),
            )
        self.pid = self._child.pid
        self._is_cleared = False

    @property
    def is_running(self):
        return self._child.poll() is None

    def log(self):
        """Return what was written since this process started, without earlier runs."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def log_tail(self, lines=40):
        return "\n".join(self.log().splitlines()[-lines:])

    def wait_until_ready(self, is_ready, timeout=START_TIMEOUT):
        def is_alive_and_ready():
            if not self.is_running:
                raise ProcessError(self, f"exited with status {self._child.returncode}")
            return is_ready()

        try:
            wait_until(is_alive_and_ready, self.name, timeout)
        except TimeoutError:
            raise ProcessError(self, f"was not ready after {timeout} s") from None

    def wait_for_success(self, timeout=START_TIMEOUT):
        if status := self._wait_for_exit(timeout):
            raise ProcessError(self, f"exited with status {status}")

    def stop(self, stop_signal=signal.SIGTERM, timeout=30):
        """Ask the process to exit and return its status. It is an error if it has to be killed."""
        self._child.send_signal(stop_signal)
        return self._wait_for_exit(timeout)

    def kill(self):
        """End the process and all that it started, as a power cut would."""
        # Once the group is gone its id may be given to a stranger.
        if self._is_cleared:
            return
        descendants = self._descendants()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        # PostgreSQL's backends, Erlang's helpers and qemu each leave the group.
        for descendant in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                descendant.kill()
        self._child.wait()
        self._is_cleared = True
        wait_until(
            lambda: not any(map(_is_alive, descendants)),
            f"the children of {self.name} to exit",
            interval=0.02,
        )

    def _wait_for_exit(self, timeout):
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise ProcessError(self, f"had not exited after {timeout} s") from None
        finally:
            self.kill()

    def _descendants(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.is_running:
                return psutil.Process(self.pid).children(recursive=True)
        return []


class Supervisor:
    """Starts processes from any thread, and kills whatever is left of them when it is closed."""

    def __init__(self):
        self._lock = threading.Lock()
        self._is_closed = False
        self._cleanup = contextlib.ExitStack()
        self.processes = []

    def start(self, name, command, folder, **options):
        with self._lock:
            if self._is_closed:
                raise RuntimeError(f"{name} was not started, as the stack is shutting down")
            process = Process(name, command, folder, **options)
            self._cleanup.callback(process.kill)
            self.processes.append(process)
        return process

    def run(self, name, command, folder, **options):
        self.start(name, command, folder, **options).wait_for_success()

    def close(self):
        with self._lock:
            self._is_closed = True
        self._cleanup.close()


def _inherited_environment():
    # The caller's cloud credentials and broker settings must not steer these servers elsewhere,
    # and without bytecode each of them would compile OpenStack's libraries anew.
    unwanted = ("OS_", "PG", "RABBITMQ_", "ERL_", "GUNICORN_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


def _identity(user):
    if user is None:
        return {}
    return {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []}


def _is_alive(process):
    # In a container there may be no init to reap orphans, so a zombie counts as gone.
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
