"""Three weeks of the unattended simulation, with every kind of fault once."""

import shutil

import pytest

from benchmarks.unattended.__main__ import failures
from benchmarks.unattended.simulation import simulate


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_the_service_holds_up_with_nobody_acting(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    findings = simulate(tmp_path, days=22, instances=10, seed=1, days_between=1.5)

    assert failures(findings) == []
    assert [fault.left for fault in findings.faults] == [[]] * 7
    alerts = {fault.name: fault.alerts for fault in findings.faults}
    assert alerts["Gnocchi refuses 11 of 12 metrics"]
    assert "plan: learning" in alerts["Gnocchi is down"]
    assert alerts["a host's watch fails"] == ["polling: watch"]
    assert alerts["Aodh is down"] == ["profiles: source"]
    assert findings.alerts_without_a_fault == []
    assert min(findings.alarmed_samples, findings.workers_killed, findings.plans_applied) > 1
