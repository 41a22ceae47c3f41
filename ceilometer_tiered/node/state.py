"""The folder in which agents keep their state, and the emergency stop within it."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ceilometer_tiered.config import WRAPPERS, suspension_file
from ceilometer_tiered.files import FileError
from ceilometer_tiered.node.site import Site
from ceilometer_tiered.node.units import find_units

_USUAL_USER = "ceilometer"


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
