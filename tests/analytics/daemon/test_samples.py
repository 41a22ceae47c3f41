"""`make sample-config` writes these files."""

from pathlib import Path

from oslo_config import generator
from oslo_policy.generator import _generate_sample

SAMPLES = Path(__file__).parents[3] / "etc" / "service"


def test_the_services_sample_configuration_is_up_to_date(tmp_path):
    fresh = tmp_path / "sample"
    generator.main(
        [f"--config-file={SAMPLES}/oslo-config-generator.conf", f"--output-file={fresh}"]
    )
    assert fresh.read_text() == (SAMPLES / "ceilometer-tiered.conf.sample").read_text()


def test_the_sample_policy_is_up_to_date(tmp_path):
    _generate_sample(["ceilometer_tiered"], str(tmp_path / "sample"))
    assert (tmp_path / "sample").read_text() == (SAMPLES / "policy.yaml.sample").read_text()
