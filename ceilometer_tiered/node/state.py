"""The agents' systemd units, the folder in which they keep their state, and the emergency stop."""

import os
import pwd
import re
import shlex
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ceilometer_tiered.config.conf import read_text, suspension_file
from ceilometer_tiered.config.polling import WRAPPERS
from ceilometer_tiered.files import FileError
from ceilometer_tiered.node.change import Change
from ceilometer_tiered.node.site import ADMINS_UNITS, Site

_PACKAGED_UNITS = (Path("/usr/lib/systemd/system"), Path("/lib/systemd/system"))
_DROP_IN = "tiered.conf"
# Debian's units start an init script, which is named after the agent.
_PROGRAM = re.compile(
    r"^ExecStart=\S*/ceilometer-(?:agent-)?(polling|notification|compute|central|ipmi)\b(.*)",
    re.MULTILINE,
)
_USER = re.compile(r"^User=(\S+)", re.MULTILINE)

_USUAL_USER = "ceilometer"


@dataclass(frozen=True)
class Unit:
    """`arguments` tell the pre-start check which agent it is."""

    name: str
    is_notification: bool
    arguments: tuple[str, ...]
    user: str | None


def find_units(folder: Path) -> list[Unit]:
    """Those in this folder and, if it is the machine's own, those that packages installed."""
    folders = [folder, *(_PACKAGED_UNITS if folder == ADMINS_UNITS else ())]
    # The first folder outranks the others.
    paths = {
        path.name: path for each in reversed(folders) for path in each.glob("*ceilometer*.service")
    }
    return [unit for _, path in sorted(paths.items()) if path.is_file() for unit in _read(path)]


def units_of(site: Site) -> list[Unit]:
    """Those of the agents whose files a command is about."""
    return [
        u for u in find_units(site.units) if (site.pipeline if u.is_notification else site.polling)
    ]


def _read(path: Path) -> Iterator[Unit]:
    text = read_text(path).replace("\\\n", " ")
    if not (program := _PROGRAM.search(text)):
        return
    agent, user = program[1], _USER.search(text)
    arguments = ["--polling-namespaces", agent]
    if agent == "notification":
        arguments = ["--notification"]
    elif agent == "polling":
        given = re.search(r"--polling-namespaces[= ]((?:\s*\w[\w,]*)+)", program[2])
        arguments = ["--polling-namespaces", *given[1].split()] if given else []
    yield Unit(path.name, agent == "notification", tuple(arguments), user[1] if user else None)


def checking_before_start(folder: Path, unit: Unit, conf_arguments: Sequence[str]) -> Change:
    check = Path(sysconfig.get_path("scripts"), "ceilometer-tiered-check")
    command = shlex.join([str(check), *conf_arguments, *unit.arguments])
    # systemd expands both, even in quotes.
    command = command.replace("%", "%%").replace("$", "$$")
    path = folder / f"{unit.name}.d" / _DROP_IN
    text = f"[Service]\nExecStartPre={command}\nRestart=on-failure\nRestartSec=10\n"
    return Change(path, read_text(path) if path.exists() else None, text)


def removing_checks(folder: Path, units: Sequence[Unit]) -> list[Change]:
    paths = (folder / f"{unit.name}.d" / _DROP_IN for unit in units)
    return [Change(path, read_text(path), None) for path in paths if path.exists()]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot be changed: {error.strerror}"
        raise FileError(path, None, cause, "Run this as root, or as the agents' user") from None


def make_folder(path: Path, site: Site) -> None:
    """If root makes it, it belongs to the user that the agents run as."""
    users = [unit.user for unit in find_units(site.units) if unit.user]
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        if os.geteuid() == 0:
            with suppress(KeyError):
                user = pwd.getpwnam(users[0] if users else _USUAL_USER)
                os.chown(path, user.pw_uid, user.pw_gid)


def suspend_node(site: Site) -> Path:
    path = suspension_file(site.conf)
    if not path.parent.is_dir():
        make_folder(path.parent, site)
    with writing(path):
        path.touch()
    return path


def resume_node(site: Site) -> bool:
    """Whether it was suspended."""
    path = suspension_file(site.conf)
    with writing(path):
        was_suspended = path.exists()
        path.unlink(missing_ok=True)
    return was_suspended


def state_files(site: Site) -> list[Path]:
    """What agents have written on this node. They would write it again if they were enabled."""
    options = site.conf.tiered
    kept = [
        Path(options.state_folder, f"{n}.{p}.json") for n in WRAPPERS for p in ("lease", "content")
    ]
    reports = [Path(options.report_folder, f"{n}.json") for n in WRAPPERS if options.report_folder]
    return [
        path for path in (*kept, *reports, suspension_file(site.conf)) if os.access(path, os.F_OK)
    ]
