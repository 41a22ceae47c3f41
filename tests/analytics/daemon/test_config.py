import pytest

from analytics.daemon import load_config
from analytics.daemon.config import misplaced_boundaries
from analytics.service.context import Context

OPT_IN = "- {when: {charged: true, raw_evidence: false}, sampling: tiered, storage: aggregated}"
PROTECTED = "- {when: {charged: true}, sampling: conservative, storage: aggregated}"
OTHERWISE = "- {when: {}, sampling: tiered, storage: aggregated}"


@pytest.mark.parametrize(
    ("zone", "rows", "warns"),
    [
        ("Asia/Kolkata", [OPT_IN], True),
        ("Asia/Kolkata", [OTHERWISE], True),
        # It is half an hour off for only part of the year.
        ("Australia/Lord_Howe", [OPT_IN], True),
        ("Europe/Amsterdam", [OPT_IN], False),
        ("Asia/Kolkata", [PROTECTED, OTHERWISE], False),
    ],
)
def test_tiering_charged_counters_by_another_zones_hours_is_warned_of(tmp_path, zone, rows, warns):
    policies, config_file = tmp_path / "policies.yaml", tmp_path / "tiered.conf"
    policies.write_text("\n".join(["policies:", *rows]))
    config_file.write_text(f"[learning]\npolicies = {policies}\n[ledger]\ntime_zone = {zone}\n")

    warnings = list(misplaced_boundaries(Context(load_config([config_file]))))

    assert [f"Set it to {zone}" in warning for warning in warnings] == [True] * warns
