import re
import sys
import tomllib
import zipfile
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from tests.packaging.programs import CHECKOUT, run

LOAD_DRIVERS = """
import sys
from importlib.util import find_spec
from gnocchi import incoming, service, storage

with open("gnocchi.conf", "w") as file:
    file.write("[indexer]\\nurl = null://\\n[storage]\\ndriver = tiered\\ntiered_driver = file\\n")
    file.write(f"file_basepath = {sys.argv[1]}\\n")
conf = service.prepare_service(["--config-file", "gnocchi.conf"], log_to_std=False)
for module in (storage, incoming):
    print(type(module.get_driver(conf)).__name__)
print(find_spec("ceilometer"), find_spec("ceilometer_tiered"))
"""


@pytest.fixture(scope="module")
def base_install(install, wheel):
    return install(wheel)


def test_the_wheel_runs_the_demo_outside_the_checkout(install, wheel, tmp_path):
    demo = run(install(f"{wheel}[analytics]") / "tierctl", "demo", cwd=tmp_path)
    assert "nightly 01:00-03:" in demo.stdout
    assert "Saved, with nothing lost" in demo.stdout
    assert "warning" not in demo.stderr.lower()
    (url,) = re.findall(r"file://\S+", demo.stdout)
    page = Path(url2pathname(urlsplit(url).path))
    assert "and the tiers show" in page.read_text("utf-8")
    page.unlink()
    page.parent.rmdir()


def test_pip_installs_from_a_git_url_with_the_wheels_data_files(wheel, tmp_path):
    # Older releases of pip refuse a URL that has no host.
    url = CHECKOUT.as_uri().replace("file://", "git+file://localhost", 1)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "-t", tmp_path, url)

    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not re.search(r"\.dist-info/|\.py$", name)]
    assert "ceilometer_tiered/policies/policies.yaml" in names
    assert [name for name in names if not (tmp_path / name).is_file()] == []
    assert (tmp_path / "bin" / "tierctl").is_file()


def test_the_add_on_installs_beside_gnocchi_alone_and_its_drivers_load(install, source, tmp_path):
    # Gnocchi does not start without the extra of one indexer.
    programs = install("gnocchi[mysql]", source / "gnocchi-tiered")

    loaded = run(programs / "python", "-c", LOAD_DRIVERS, tmp_path, cwd=tmp_path).stdout

    assert loaded.split() == ["TieredFileStorage", "TieredFileStorage", "None", "None"]
    assert "--config-file" in run(programs / "gnocchi-tiered-fill", "--help", cwd=tmp_path).stdout
    run(programs / "gnocchi-tiered", "install", "--config-file=gnocchi.conf", cwd=tmp_path)
    assert "gnocchi_tiered.api" in (tmp_path / "api-paste-tiered.ini").read_text()


def test_the_wheel_holds_every_policy_file(wheel, source):
    shipped = {
        f"ceilometer_tiered/{path.relative_to(source)}": path.read_bytes()
        for path in (source / "policies").rglob("*.yaml")
    }
    assert "ceilometer_tiered/policies/presets/balanced.yaml" in shipped
    with zipfile.ZipFile(wheel) as archive:
        assert {name: archive.read(name) for name in shipped} == shipped


def test_the_wheel_holds_just_the_two_typed_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    packages = {"analytics", "ceilometer_tiered"}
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
