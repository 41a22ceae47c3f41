"""The client commands, against the real API and worker on a loopback port."""

import json
import logging
import threading
from pathlib import Path

import pytest
from werkzeug.serving import make_server

from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.worker import Worker
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.delivery.states import Feature
from ceilometer_tiered.files import save_plan
from tests.support.cli import error_of, invoke, json_of, output_of
from tests.support.plan_files import write_plan
from tests.support.service.api import site_with_api, small_plan
from tests.support.service.running import Host, report

GOLD = Profile("gold", Selector(resource=("vm",)), {"critical": True})


@pytest.fixture
def site(tmp_path, monkeypatch, no_service, caplog):
    caplog.set_level(logging.WARNING, "werkzeug")
    monkeypatch.chdir(tmp_path)
    site = site_with_api(tmp_path)
    worker = Worker(site.service, [], serves_agents=False)

    @site.app.teardown_request
    def work(_):
        for queue in JobQueue:
            worker.run_jobs(queue)

    server = make_server("127.0.0.1", 0, site.app)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("TIERED_URL", f"http://127.0.0.1:{server.port}")
    yield site
    server.shutdown()


def test_status_accounts_for_each_agents_readings(site):
    site.apply(small_plan())
    report(site, Host(site).poll(taken=90))
    assert output_of("status", "-f", "value") == (
        "a/tiered.compute up to date 1 2024-01-01T12:00:00Z 100 100 "
        "meters: gnocchi has 90 of 100 2024-01-01T12:00:00Z\n"
    )
    assert "READERS MAY LACK READINGS" in output_of("status")
    assert f"Service key: {json_of('status')['service_key']}\n" in output_of("status")


def test_a_silent_agent_is_a_warning_until_it_is_forgotten(site):
    site.told("vm")
    site.now += 601
    assert "warning: polling: node-1 went silent" in invoke("status").stderr
    assert json_of("agent", "forget", "node-1") == {"forgotten": "node-1"}
    assert json_of("status")["agents"] == []
    assert "there is no agent 'node-1'" in error_of("agent", "forget", "node-1")


def test_a_plan_is_compared_applied_suspended_and_rolled_back(site):
    site.apply(small_plan())
    site.store(small_plan("busy"))
    assert output_of("plan", "diff", 2, "-f", "value").split()[:5] == [
        *("vm", "cpu", "changed", "quiet", "busy")
    ]
    assert json_of("plan", "apply", 2)["status"] == "active"
    assert json_of("plan", "suspend") == {"plan": 2, "suspended": True}
    assert [plan["status"] for plan in json_of("plan", "list")] == ["suspended", "retired"]
    assert json_of("plan", "resume") == {"plan": 2, "suspended": False}
    assert json_of("plan", "rollback") == {"plan": 1, "suspended": False}


def test_an_exported_plan_is_a_plan_file(site):
    site.apply(small_plan())
    output_of("plan", "export", "-o", "copy.json")
    assert json_of("tier", "list", "--plan", "copy.json") == json_of("tier", "list")
    assert json_of("tier", "show", "quiet")["members"] == ["size on acct/box", "cpu on vm"]


def test_a_plan_file_here_comes_before_the_service(site):
    site.apply(small_plan())
    write_plan(Path())
    assert json_of("tier", "show", "quiet")["series"] == 25


def test_each_value_of_a_profile_has_its_source(site):
    site.apply(small_plan())
    site.add_source("inventory", profiles=(GOLD,))
    assert json_of("profile", "sync")[0]["profiles"] == 1
    assert json_of("profile", "list")[0]["match"] == {"resource": ["vm"]}
    values = [{"flag": "critical", "value": True, "profile": "gold", "source": "inventory"}]
    assert json_of("profile", "show", "gold") == json_of("profile", "show", "vm", "cpu") == values
    told = json_of("explain", "vm", "cpu")
    assert (told["tier"], told["overrides"][0]["reason"]) == ("quiet", "gold")
    assert "gold, from inventory" in output_of("explain", "vm", "cpu")


def test_a_sync_fails_if_a_source_is_down(site):
    site.add_source("inventory").answer = None
    assert "the source inventory is down: it is down. Start it" in error_of("profile", "sync")


def test_pins_and_incidents_are_listed_and_removed(site):
    pin = json_of("pin", "--project", "0123", "--interval", "5m", "--for", "2h")
    assert (pin["match"], pin["interval"]) == ({"project": ["0123"]}, 300)
    assert pin["until"] == "2024-01-01T14:00:00Z"
    assert json_of("incident", "vm", "acct/box")["until"] == "2024-01-01T16:00:00Z"
    assert "project: 0123" in output_of("override", "list")
    output_of("override", "remove", pin["id"])
    assert [each["ground"] for each in json_of("override", "list")] == ["incident"]


def test_a_list_longer_than_a_page_comes_whole(site):
    profiles = tuple(Profile(f"p{n}", Selector(), {"independent": True}) for n in range(1001))
    site.add_source("files", profiles=profiles)
    site.sync()
    assert [each["name"] for each in json_of("profile", "list")] == [p.name for p in profiles]


def test_reclassify_learns_a_plan_from_the_services_history(site):
    rows = [f"{1_704_067_200 + 300 * tick},vm,load,5\n" for tick in range(15 * 288)]
    Path("history.csv").write_text("".join(["timestamp,resource_id,meter,value\n", *rows]))
    site.set("history", locations=["history.csv"])
    assert output_of("reclassify", "--dry-run").endswith("No plan was saved.\n")
    result = json_of("reclassify", "--apply")
    assert (result["plan"], result["applied"], result["diff"]["series_changed"]) == (1, True, 1)
    assert "On hosts that skip polls, it would make" in output_of("plan", "show")
    assert "failed: no series in the history fits" in error_of("reclassify", "--meter", "odd")
    assert [job["state"] for job in json_of("job", "list")] == ["failed", "done", "done"]
    assert json_of("job", "show", result["job"])["result"]["plan"] == 1
    assert "applied: True" in output_of("job", "show", result["job"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("status",), "does not answer. Start it with 'tierctl serve'"),
        (("tier", "list"), "there is no plan.json here, and the service at"),
        (("status", "--url", "controller:8047"), "is not the address of a service"),
        (("reclassify", "--budget", "0.2"), "--budget cannot be used without HISTORY"),
        (("reclassify", "--assume-type", "gauge"), "--assume-type cannot be used without"),
        (("reclassify", "--sheet", "May"), "--sheet cannot be used without HISTORY"),
        (("reclassify", "history.csv", "--apply"), "--apply cannot be used with HISTORY"),
        (("explain", "vm", "cpu", "--tick", "60"), "need a plan file"),
        (("incident", "vm", "--for", "soon"), "'soon' is not a duration"),
    ],
)
def test_a_failure_is_one_clear_line(command, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in error_of(*command)


def test_an_apply_warns_that_it_ends_a_suspension_and_both_are_audited(site):
    site.store(small_plan())
    output_of("plan", "suspend", "--reason", "Gnocchi is odd")

    assert "has ended the suspension" in invoke("plan", "apply", "1").stderr

    assert [(each["action"], each["reason"]) for each in json_of("audit", "list")] == [
        ("resume", "plan 1 was applied"),
        ("apply", ""),
        ("suspend", "Gnocchi is odd"),
    ]


def test_verify_shows_the_control_groups_spikes_beside_stock_or_says_why_it_has_none(site):
    host = Host(site, fast=Feature("unavailable", "no sink can hold them"))
    report(site, host.poll())
    for command in ("verify", "status"):
        assert "No faster readings are taken by 1 agent: no sink can" in output_of(command)

    report(site, host.poll(spikes=40, spikes_by_tiers=38, spikes_by_stock=16, fast_readings=150))
    host.sync()

    assert output_of("verify", "-f", "value") == "stock 40 16 0.4\ntiers 40 38 0.95\n"
    assert "the tiers added 75% to stock's readings" in output_of("verify")
    site.now += 601
    assert invoke("verify").status == 1


def call(site, host, **state):
    Host(site, host, **state).sync()


def test_a_change_says_who_has_not_confirmed_it(site):
    call(site, "a")
    assert "there is no candidate" in error_of("plan", "apply", "candidate")
    site.store(small_plan())
    applying = invoke("plan", "apply", "candidate", "-f", "json")
    assert (applying.status, json.loads(applying.stdout)["id"]) == (0, 1)
    assert "0 of 1 agents confirmed so far" in applying.stderr
    assert json_of("plan", "apply", "candidate")["id"] == 1

    call(site, "b")
    threading.Timer(0.3, call, (site, "b")).start()
    waiting = invoke("plan", "suspend", "--wait", "2", "-f", "json")
    assert (waiting.status, json.loads(waiting.stdout)["unconfirmed"]) == (1, ["a/tiered.compute"])
    assert "1 of 2 agents confirmed. These have not: a/tiered.compute" in waiting.stderr
    assert "tierctl agent suspend" in waiting.stderr


def test_a_canary_waits_only_for_its_own_agents_and_a_mistyped_host_is_named(site):
    call(site, "a", groups=("rack-1",), forced_shadow=True, skips_polls=True)
    call(site, "b")
    switching = invoke("live", "--group", "rack-*")
    assert "0 of 1 agents confirmed" in switching.stderr
    assert "stay in shadow mode, by [tiered] shadow = true" in switching.stderr
    mistyped = invoke("shadow", "c", "--wait", "1")
    assert (mistyped.status, "no agent fits 'c'" in mistyped.stderr) == (1, True)
    assert "no host is named" in error_of("live")


def test_status_fails_on_request_and_says_what_is_saved(site):
    receipt = (host := Host(site)).poll()
    site.sync()
    assert invoke("status", "--check").status == 1
    report(site, receipt)
    host.sync()
    assert invoke("status", "--check").status == 0
    assert json_of("status")["saved"]["bytes"] == json_of("savings")[0]["bytes_saved"] == 0.98
    assert output_of("savings").splitlines()[-1] in output_of("status")
    site.now += 601
    assert (invoke("status").status, invoke("status", "--check").status) == (0, 1)


def test_names_are_resolved_and_what_matches_nothing_is_named(site):
    key = SeriesKey("vm", "cpu")
    site.apply(small_plan(), facts={key: Facts(key, "shop", {"display_name": "web"})})
    assert json_of("pin", "--resource", "web", "--interval", "60")["match"] == {"resource": ["vm"]}
    assert json_of("incident", "web")["match"] == {"resource": ["vm"]}
    assert json_of("explain", "web", "cpu")["resource_id"] == "vm"
    assert (
        "no meter in the plan is 'cpus'"
        in invoke("pin", "--meter", "cpus", "--interval", "60").stderr
    )
    assert "no resource in the plan is 'wbe'" in invoke("incident", "wbe").stderr
    assert "no meter in the plan is 'cpus'" in invoke("explain", "vm", "cpus").stderr


def test_explain_names_its_source(site, tmp_path):
    site.apply(small_plan())
    assert json_of("explain", "vm", "cpu")["source"].startswith("plan 1 of the service at http")
    save_plan(small_plan(), tmp_path / "plan.json")
    assert json_of("explain", "vm", "cpu")["source"] == str(tmp_path / "plan.json")
    assert "not the service's plan" in invoke("tier", "list").stderr
