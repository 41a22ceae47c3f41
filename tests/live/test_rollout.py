"""From stock to tiered and back, with the commands that an admin would type."""

import json
import subprocess

from ceilometer_tiered.node import prestart
from tests.support.cli import invoke, output_of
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
    assert prestart.main([conf, "--notification"]) == 0
    assert prestart.main([conf, "--polling-namespaces", "compute"]) == 0
    ceilometer.start_notification()
    ceilometer.start_polling()

    wait_until(lambda: len(gnocchi.measures(guest.uuid, "cpu", "rate:mean")) >= 2, "two rates")
    for meter in ("vcpus", "power.state"):
        wait_until(lambda meter=meter: ceilometer.samples(meter, guest.uuid), meter)

    output_of("disable", conf)
    assert [each.read_bytes() for each in files] == stock


def test_doctor_says_that_a_raised_back_window_may_be_lowered_and_its_command_does(
    ceilometer, gnocchi, keystone
):
    # No other test uses this granularity, so none sees the policy change.
    policy = gnocchi.archive_policy(granularity=150, back_window=48)
    ceilometer.poll("cpu", interval=150)
    ceilometer.publish_to(ceilometer.gnocchi_publisher(granularity=150, back_window=48))
    conf = f"--config-file={ceilometer.config_file}"
    output_of("enable", conf)
    before = gnocchi.client.archive_policy.get(policy)

    def findings():
        return [each["what"] for each in json.loads(invoke("doctor", conf, "-f", "json").stdout)]

    bus, plan, add_on, window = findings()
    assert "no notification agent that has the plugin is listening" in bus
    assert window.startswith(f"the back window of archive policy '{policy}' is 48")
    assert add_on.startswith("Gnocchi lacks the add-on")
    command = output_of("doctor", conf).splitlines()[-1]

    # Only the OpenStack client, which hands the command its token, is a stand-in.
    token = f"openstack() {{ echo {keystone.session.get_token()}; }}"
    subprocess.run(["bash", "-c", f"{token}; {command}"], check=True)
    ceilometer.start_notification()

    assert gnocchi.client.archive_policy.get(policy) == before | {"back_window": 0}
    assert findings() == [plan, add_on]

    ceilometer.publish_to("tiered://?to=gnocchi://?archive_policy=absent")
    assert findings()[0] == "Gnocchi has no archive policy 'absent', so it refuses cpu"
