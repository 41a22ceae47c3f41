import pytest
from prometheus_client.parser import text_string_to_metric_families

from analytics.service.results import Paging
from tests.support.service.api import small_plan
from tests.support.service.running import Host, report
from tests.support.service.site import NOON

WEBHOOK = "/v1/incidents/aodh?resource=vm&resource=acct/box&duration=600"
FROM_AODH = {
    "alarm_name": "cpu-high",
    "alarm_id": "0b1c",
    "severity": "low",
    "previous": "ok",
    "current": "alarm",
    "reason": "Transition to alarm",
    "reason_data": {"type": "threshold"},
}


def test_an_id_with_a_slash_travels_in_the_query(api, site):
    site.apply(small_plan())
    assert [each["meter"] for each in api.get("/v1/series?resource=acct/box").json["items"]] == [
        "size"
    ]
    told = api.get("/v1/series/explain?resource=acct/box&meter=size").json
    assert told["assignment"]["tier"] == "quiet"


def test_a_plan_that_only_adds_polls_is_applied_though_nothing_is_known_of_alarms(api, site):
    site.set("profiles", absent=[])
    assert api.post(f"/v1/plans/{site.store(small_plan())}/apply", json={}).status_code == 200


def test_reclassifying_is_a_job(api):
    response = api.post("/v1/jobs/reclassify", json={"tier": ["quiet"], "dry_run": True})
    assert (response.status_code, response.location) == (202, "/v1/jobs/1")
    assert api.get(response.location).json["arguments"] == {
        "selection": {"meters": [], "resources": [], "projects": [], "tiers": ["quiet"]},
        "dry_run": True,
        "apply": False,
        "fresh": False,
    }


def test_an_alarm_that_repeats_prolongs_one_incident(api, site):
    api.post(WEBHOOK, json=FROM_AODH, auth=("aodh", "sésame"))
    site.now += 60
    api.post(WEBHOOK, json=FROM_AODH, auth=("aodh", "sésame"))
    [incident] = site.service.overrides.page(Paging()).items
    assert incident["match"] == {"resource": ["acct/box", "vm"]}
    assert (incident["until"], incident["reason"]) == ("2024-01-01T12:11:00Z", "alarm 0b1c")


@pytest.mark.parametrize("state", ["ok", "insufficient data"])
def test_only_the_alarm_state_opens_an_incident(api, state):
    assert api.post(WEBHOOK, json=FROM_AODH | {"current": state}).json == {"incident": None}
    assert api.get("/v1/overrides").json["total"] == 0


@pytest.mark.parametrize("password", ["", "sesame", "scrape"])
def test_the_webhook_takes_no_other_secret(api, password):
    assert api.post(WEBHOOK, json=FROM_AODH, auth=("aodh", password)).status_code == 401
    assert api.get("/v1/overrides").json["total"] == 0


def test_metrics_show_a_silent_agent_and_leave_it_out_of_the_savings(api, site):
    site.add_source("aodh", "alarms")
    site.add_source("inventory").answer = None
    site.sync()
    site.apply(small_plan())
    Host(site, 'old "one"').poll(bytes=100_000)
    site.now += 601
    report(site, (host := Host(site, "node-1")).poll())
    host.sync()
    found = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }
    expected = {
        ("tiered_active_plan",): 1,
        ("tiered_agent_silent", 'old "one"/tiered.compute'): 1,
        ("tiered_agent_silent", "node-1/tiered.compute"): 0,
        ("tiered_agent_last_contact_timestamp_seconds", "node-1/tiered.compute"): NOON + 601,
        ("tiered_share_of_stock", "bytes"): pytest.approx(0.02),
        ("tiered_problem", "silent", "polling", "critical"): 1,
        ("tiered_source_up", "aodh"): 1,
        ("tiered_source_up", "inventory"): 0,
        ("tiered_source_synced_timestamp_seconds", "aodh"): NOON,
    }
    assert {key: found[key] for key in expected} == expected
