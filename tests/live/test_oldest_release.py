"""The oldest supported Ceilometer and Python, from a git URL to a batch's samples at a sink."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from tests.live.stack.programs import python_program
from tests.support.service.rest_server import fake  # noqa: F401
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
TICK = 2
NO_FLAVORS = {"flavors": []}


def run(*command, cwd):
    # tox holds every install to constraints.txt, which is for the newest release.
    inherited = {k: v for k, v in os.environ.items() if not k.endswith(("_CONSTRAINT", "ONPATH"))}
    done = subprocess.run(command, cwd=cwd, env=inherited, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_beside_ceilometer(folder):
    """Return the folder of the programs, and what the plugin's install took away or moved."""
    uv = python_program("uv", "uv")
    run(uv, "venv", "--python=3.10", "--no-project", "--no-python-downloads", "venv", cwd=folder)
    python = f"--python={folder}/venv"
    pinned = f"--constraints={CHECKOUT}/constraints-oldest.txt"
    run(
        uv,
        "pip",
        "install",
        python,
        pinned,
        "ceilometer",
        "libvirt-python",
        "setuptools",
        cwd=folder,
    )
    before = run(uv, "pip", "freeze", python, cwd=folder).splitlines()
    assert "ceilometer==22.0.1" in before
    run(uv, "pip", "install", python, f"git+{CHECKOUT.as_uri()}", cwd=folder)
    after = run(uv, "pip", "freeze", python, cwd=folder).splitlines()
    return folder / "venv/bin", set(before) - set(after)


def test_it_installs_enables_passes_the_check_and_sends_by_the_watch(
    ceilometer, hypervisor, keystone, tmp_path, request
):
    # This release's discovery asks Nova for a flavor's id. A type of its own hides it from others.
    nova = request.getfixturevalue("fake")
    nova.routes = dict.fromkeys(("/flavors", "/flavors/detail"), NO_FLAVORS)
    keystone.register_service("flavors", "flavors", nova.url)
    ceilometer.configure("service_types", nova="flavors")
    programs, moved = install_beside_ceilometer(tmp_path)
    assert not moved
    ceilometer.programs, guest = programs, hypervisor.boot(load=0)
    stock = yaml.safe_load((programs.parent / "etc/ceilometer/polling.yaml").read_text())
    stock["sources"][0]["interval"] = TICK
    ceilometer.write_polling(stock)
    ceilometer.publish_to(ceilometer.file_publisher())
    ceilometer.configure("tiered", report_folder=ceilometer.folder)

    for program, *arguments in (
        ("tierctl", "enable"),
        ("tierctl", "doctor"),
        ("ceilometer-tiered-check", "--polling-namespaces", "compute"),
        ("ceilometer-tiered-check", "--notification"),
    ):
        run(programs / program, *arguments, "--config-file", ceilometer.config_file, cwd=tmp_path)
    with ThreadPoolExecutor() as pool:
        notification = pool.submit(ceilometer.start_notification)
        ceilometer.start_polling()
        notification.result()

    wait_until(lambda: ceilometer.report().get("batches", {}).get("sent", 0) >= 2, "two batches")
    ticks = ceilometer.report()["ticks"]
    wait_until(lambda: len(ceilometer.samples("cpu", guest.uuid)) >= ticks, "each tick's sample")

    assert ceilometer.samples("network.incoming.bytes", guest.nic_resource_id)
    assert ceilometer.report()["watch"]["state"] == "on"
