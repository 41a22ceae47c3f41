"""From stock to tiered and back, with the commands that an admin would type."""

import json
import subprocess

from ceilometer_tiered import _prestart
from tests.support.cli import invoke, output_of
from tests.support.node.folder import write_plan
from tests.support.waiting import wait_until

POLLING = """\
# Saved on Windows.\r
sources:\r
    - name: guests  # every two seconds\r
      interval: 2\r
      meters: [cpu]\r
    - name: coordinated\r
      interval: 2\r
      meters: [vcpus]\r
      group_id_coordination_expression: "'one'"\r
    - name: wildcard\r
      interval: 2\r
      meters: ["power.*"]\r
"""


def test_enabled_agents_deliver_and_disable_gives_back_the_files(ceilometer, hypervisor, gnocchi):
    guest = hypervisor.boot()
    ceilometer.write_polling(POLLING)
    ceilometer.publish_to(ceilometer.gnocchi_publisher(granularity=2), ceilometer.file_publisher())
    ceilometer.configure("tiered", plan_file=ceilometer.folder / "plan.json")
    files = ceilometer.polling_file, ceilometer.pipeline_file
    stock = [each.read_bytes() for each in files]
    conf = f"--config-file={ceilometer.config_file}"

    output_of("enable", conf, "--tick", 1)
    assert all(b"tiered" in each.read_bytes() for each in files)
    assert _prestart.main([conf, "--notification"]) == 0
    assert _prestart.main([conf, "--polling-namespaces", "compute"]) == 0
    ceilometer.start_notification()
    ceilometer.start_polling()

    wait_until(lambda: len(gnocchi.measures(guest.uuid, "cpu", "rate:mean")) >= 2, "two rates")
    for meter in ("vcpus", "power.state"):
        wait_until(lambda meter=meter: ceilometer.samples(meter, guest.uuid), meter)

    output_of("disable", conf)
    assert [each.read_bytes() for each in files] == stock


def test_doctor_finds_the_short_back_window_and_its_command_raises_it(
    ceilometer, gnocchi, keystone
):
    # No other test uses this granularity, so none sees the policy change.
    policy = gnocchi.archive_policy(granularity=150)
    ceilometer.poll("cpu", interval=150)
    ceilometer.publish_to(ceilometer.gnocchi_publisher(granularity=150))
    ceilometer.configure("tiered", plan_file=write_plan(ceilometer.folder / "plan.json"))
    conf = f"--config-file={ceilometer.config_file}"
    output_of("enable", conf)
    before = gnocchi.client.archive_policy.get(policy)

    status, stdout, _ = invoke("doctor", conf, "-f", "json")

    [finding] = json.loads(stdout)
    assert (status, finding["severity"]) == (1, "error")
    assert finding["what"].startswith(f"the back window of archive policy '{policy}' is 0 x 150 s")
    command = invoke("doctor", conf).stdout.splitlines()[-1]
    assert finding["remedy"] == f"Raise it to 48 with: {command}"

    # Only the OpenStack client, which hands the command its token, is a stand-in.
    token = f"openstack() {{ echo {keystone.session.get_token()}; }}"
    subprocess.run(["bash", "-c", f"{token}; {command}"], check=True)

    assert gnocchi.client.archive_policy.get(policy) == before | {"back_window": 48}
    assert json.loads(output_of("doctor", conf, "-f", "json")) == []

    ceilometer.publish_to("tiered://?to=gnocchi://?archive_policy=absent")
    [finding] = json.loads(invoke("doctor", conf, "-f", "json").stdout)
    assert finding["what"] == "Gnocchi has no archive policy 'absent', so it would refuse cpu"
