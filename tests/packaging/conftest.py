"""Real builds, and real installs into new environments. These need git and a package index."""

import shutil
import sys

import pytest

from tests.packaging.programs import CHECKOUT, run


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The checkout without what git ignores, since leftovers of a build can hide a missing file."""
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, listed.stdout.split("\0")):
        if (CHECKOUT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    return folder


@pytest.fixture(scope="session")
def wheel(source, tmp_path_factory):
    """With neither --sdist nor --wheel, build makes the sdist and then the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, source)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Install requirements in a new environment, and return the folder of its programs."""

    def install(*wanted):
        folder = tmp_path_factory.mktemp("environment")
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        python = folder / "bin" / "python"
        run(sys.executable, "-m", "uv", "pip", "install", "-p", python, *wanted, cwd=folder)
        return python.parent

    return install
