import re
import sys
import tomllib
import zipfile
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from tests.packaging.programs import CHECKOUT, run


@pytest.fixture(scope="module")
def base_install(install, wheel):
    return install(wheel)


def assert_runs_the_demo(programs, folder):
    demo = run(programs / "tierctl", "demo", cwd=folder)
    assert "nightly 01:00-03:" in demo.stdout
    assert "Tiered polling saved" in demo.stdout
    assert "warning" not in demo.stderr.lower()
    (url,) = re.findall(r"file://\S+", demo.stdout)
    page = Path(url2pathname(urlsplit(url).path))
    assert "The watch would have saved" in page.read_text("utf-8")
    page.unlink()
    page.parent.rmdir()


def test_the_wheel_runs_the_demo_outside_the_checkout(install, wheel, tmp_path):
    assert_runs_the_demo(install(f"{wheel}[analytics]"), tmp_path)


def test_pip_installs_from_a_git_url_and_the_demo_runs(install, tmp_path):
    # Older releases of pip refuse a URL that has no host.
    url = CHECKOUT.as_uri().replace("file://", "git+file://localhost", 1)
    requirement = f"ceilometer-tiered[analytics] @ {url}"
    assert_runs_the_demo(install(requirement, with_pip=True), tmp_path)


def test_the_wheel_holds_every_policy_file(wheel, source):
    shipped = {
        f"ceilometer_tiered/{path.relative_to(source)}": path.read_bytes()
        for path in (source / "policies").rglob("*.yaml")
    }
    assert "ceilometer_tiered/policies/presets/balanced.yaml" in shipped
    with zipfile.ZipFile(wheel) as archive:
        assert {name: archive.read(name) for name in shipped} == shipped


def test_the_wheel_holds_just_the_three_typed_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    packages = {"analytics", "ceilometer_tiered", "gnocchi_tiered"}
    assert {name.partition("/")[0] for name in names} == packages
    assert {f"{package}/py.typed" for package in packages} <= set(names)


def test_the_base_install_has_the_pollster_and_no_numpy(base_install, tmp_path):
    run(base_install / "python", "-c", "import ceilometer_tiered.pollster", cwd=tmp_path)
    failed = run(base_install / "python", "-c", "import numpy", cwd=tmp_path, status=1)
    assert "No module named 'numpy'" in failed.stderr


def test_the_base_install_gives_help(base_install, tmp_path):
    assert "tier list" in run(base_install / "tierctl", "--help", cwd=tmp_path).stdout


def test_the_base_install_checks_files(base_install, source, tmp_path):
    profiles = source / "policies" / "profiles.example.yaml"
    assert ": ok, " in run(base_install / "tierctl", "check", profiles, cwd=tmp_path).stdout


def test_the_base_install_says_what_learning_needs(base_install, tmp_path):
    command = (base_install / "tierctl", "learn", "history.csv", "-o", "plan.json")
    (line,) = run(*command, cwd=tmp_path, status=1).stderr.splitlines()
    assert "not installed" in line
    assert "[analytics]" in line


def test_setup_py_still_gives_the_version(source):
    project = tomllib.loads((source / "pyproject.toml").read_text())["project"]
    printed = run(sys.executable, "setup.py", "--version", cwd=source).stdout
    assert printed.strip() == project["version"]
