"""Makes the checkout's add-on known to this process and its children, as installing it would.

It is a distribution of its own, so installing the project leaves its entry points out.
tests/packaging installs it for real.
"""

import atexit
import functools
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from stevedore import ExtensionManager

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "gnocchi-tiered" / "pyproject.toml").read_text("utf-8"))["project"]


@functools.cache
def register():
    folder = Path(tempfile.mkdtemp(prefix="tiered-add-on-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "gnocchi_tiered").symlink_to(ROOT / "gnocchi_tiered")
    info = folder / f"gnocchi_tiered-{PROJECT['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {PROJECT['name']}\nVersion: {PROJECT['version']}\n")
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
            for group, points in PROJECT["entry-points"].items()
        )
    )
    import_from(folder)
    for group in PROJECT["entry-points"]:
        ExtensionManager.ENTRY_POINT_CACHE.pop(group, None)


def import_from(folder):
    sys.path.append(str(folder))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [os.environ.get("PYTHONPATH"), str(folder)])
    )


def command(script):
    """One of its console scripts."""
    module, _, function = PROJECT["scripts"][script].partition(":")
    return [sys.executable, "-c", f"from {module} import {function}; {function}()"]
