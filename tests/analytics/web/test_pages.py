"""What each page shows, and what its forms do."""

import pytest

from analytics.service.jobs.queue import JobQueue
from analytics.service.overview import brief_status
from analytics.web.formats import FILTERS, relative, sentence
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.policy import Profile, Selector
from tests.support.plans import assign, make_plan
from tests.support.service.clouds import plan_of, populate
from tests.support.service.running import Host, report
from tests.support.service.site import NOON


def state(site):
    found = brief_status(site.service)
    return found["plan"], found["suspended"]


@pytest.mark.parametrize("path", ["/", "/console"])
def test_the_services_address_leads_to_the_console(admin, path):
    assert "<h1>Overview" in admin.client.get(path, follow_redirects=True).text


def test_on_the_first_day_every_page_says_what_to_do(admin):
    pages = admin.crawl()
    assert {page.status for page in pages.values()} == {200}
    assert "enable --service-key " in pages["/"].text
    assert "tierctl enable" in pages["/agents"].text
    assert "No plan is active" in pages["/tiers"].text
    assert "No plan is active" in pages["/series"].text
    assert "Learn one now" in pages["/plans"].text


def test_the_overview_has_savings_and_health(admin, site):
    populate(site)
    text = admin.get("/").text
    assert "Traffic on the message bus98% less" in text
    assert "1 of 2 hosts saves now" in text
    assert "Maybe not." in text
    assert "box/tiered.compute went silent" in text


def test_shadow_savings_are_not_called_savings(admin, site):
    site.set("agents", first_mode="shadow")
    host = Host(site, skips_polls=True)
    report(site, host.poll(shadow_samples=100, shadow_reads=20, shadow_stored=20))
    host.sync()
    text = admin.get("/").text
    assert ("would have saved 80% of polls" in text, "Polls 80%" in text) == (True, False)
    assert "gives up no detail yet" in admin.get("/agents").text


def test_silent_agents_come_first_and_can_be_forgotten(admin, site):
    populate(site, "zulu")
    text = admin.get("/agents").text
    assert text.index("zulu") < text.index("node-1")
    assert "node-1" not in admin.get("/agents", state="silent").text
    assert "zulu" not in admin.post("/agents/forget", name="zulu/tiered.compute").text


def test_each_tier_has_its_week(admin, site):
    populate(site)
    page = admin.get("/tiers")
    assert "The week of the tier nightly: polled faster for 14 of its 168 hours" in page.values(
        "svg", "aria-label"
    )
    assert "Polled Every 5 min, and every 1 min while" in page.text.replace("PolledE", "Polled E")
    assert "Always in its windows: daily 01:00-03:00" in page.text
    assert "which agents do not obey" in admin.get("/tiers", plan=2).text


@pytest.mark.parametrize(
    ("query", "meters"),
    [
        ({}, ["box", "cpu"]),
        ({"q": " WEB  cp"}, ["cpu"]),
        ({"tier": "-"}, ["box"]),
        ({"q": "web box"}, []),
    ],
)
def test_series_are_found(admin, site, query, meters):
    populate(site)
    page = admin.get("/series", **query)
    assert [link.rpartition("=")[2] for link in page.links if "explain" in link] == meters
    assert ("No series fits" in page.text) == (not meters)


def test_pages_of_series_keep_the_search(admin, site):
    site.apply(make_plan({SeriesKey(f"vm-{n:03}", m): assign() for n in range(60) for m in "ab"}))
    first = admin.get("/series", q="b")
    assert "1\N{EN DASH}50 of 60" in first.text
    assert "/series?q=b&offset=50" in first.links
    assert "vm-059" in admin.get("/series?q=b&offset=50").text
    assert "past the end" in admin.get("/series?offset=500").text


def test_a_series_is_explained(admin, site):
    populate(site)

    def explained(resource, meter):
        return admin.get("/series/explain", resource=resource, meter=meter).text

    assert "in the tier nightly It has 3 change points a week." in explained("vm-1", "cpu")
    assert "Every 5 min" not in explained("vm-1", "cpu")
    assert "by node-1/tiered.compute" in explained("vm-1", "cpu")
    assert "An override keeps it exact. alarm: alarm box" in explained("box", "box")
    assert "It is not in plan 1, and no agent polls it" in explained("vm-2", "cpu")
    site.service.overrides.pin(Selector(resource=("vm-1",)), "admin", interval=600, duration=60)
    assert "A pin outranks the plan. pin to every 10 min" in explained("vm-1", "cpu")
    site.now += 60
    assert "A pin" not in explained("vm-1", "cpu")


def test_a_candidate_is_compared_applied_and_rolled_back(admin, site):
    populate(site)
    assert "1 series changes tier or storage. That is 50.0% of all." in admin.get("/plans/2").text
    assert "from busy to nightly" in admin.get("/plans/1", against=2).text
    assert "Apply plan 2?" in admin.get("/plans/2/apply").text
    assert state(site) == (1, False)

    assert "Plan 2 is active." in admin.post("/plans/2/apply").text
    assert site.service.plans.show(2)["applied_by"] == "local"
    assert "from nightly to busy" in admin.get("/plans/2").text
    assert "Plan 1 is active." in admin.post("/plans/2/rollback").text


def test_rolling_back_twice_from_one_page_goes_back_once(admin, site):
    site.apply(plan_of("quiet"))
    site.apply(plan_of("busy"))
    admin.post("/plans/2/rollback")
    again = admin.post("/plans/2/rollback")
    assert (again.status, state(site)) == (409, (1, False))
    assert "The active plan is 1 by now" in again.text


def test_plans_are_suspended_and_resumed(admin, site):
    populate(site)
    assert "/plans/resume" in admin.post("/plans/suspend").links
    assert state(site) == (1, True)
    for path in ("/", "/tiers", "/series", "/plans/1"):
        assert "Plans are suspended" in admin.get(path).text
    assert admin.post("/plans/resume", seen=site.now - 1).status == 409
    admin.post("/plans/resume", seen=site.now)
    assert state(site) == (1, False)


def test_the_services_refusal_is_shown_with_its_remedy(admin, site):
    site.store(plan_of("quiet"))
    site.add_source("files", profiles=(Profile("p", Selector(), {"independent": False}),))
    site.sync()
    site.add_source("aodh", "alarms")
    assert "Apply plan 1" not in admin.get("/plans/1/apply").text.replace("Apply plan 1?", "")
    page = admin.post("/plans/1/apply")
    assert (page.status, state(site)) == (409, (None, False))
    assert "and the source aodh has not synced. Run 'tierctl profile sync'" in page.text


def test_a_job_is_followed_from_its_form_to_its_end(admin, site):
    form = {"resource": "a b\r\n\r\n c*", "tier": ["x, y"], "outcome": "dry_run"}
    assert "No worker is running" in admin.post("/reclassify", **form).text
    job = site.service.jobs.claim(JobQueue.LEARNING, "host:7")
    selection = {"meters": [], "resources": ["a b", "c*"], "projects": [], "tiers": ["x, y"]}
    assert job.arguments == {
        "selection": selection,
        "dry_run": True,
        "apply": False,
        "fresh": False,
    }
    running = admin.get("/jobs/1")
    assert "The job is running." in running.text
    assert running.values("div", "data-unfinished")

    site.service.jobs.finish(job, None, "there is no history yet. Wait.")
    failed = admin.get("/jobs/1")
    assert "There is no history yet." in failed.text
    assert not failed.values("div", "data-unfinished")
    assert "a b c*" in admin.get(failed.links[-1]).text


def test_a_jobs_result_leads_to_its_plan(admin, site):
    populate(site)
    page = admin.get("/jobs/2")
    assert "expected to miss 5% of spikes, where stock misses 60%" in page.text
    assert "/plans/2" in page.links


def test_a_refused_form_keeps_what_was_typed(admin, site):
    page = admin.post("/reclassify", meter="disk.*.rate", fresh="on")
    assert page.status == 400
    assert "A fresh plan covers every series. Leave out the selectors." in page.text
    assert "disk.*.rate" in page.text
    assert site.service.jobs.claim(JobQueue.LEARNING, "test") is None


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/nowhere", 404, "There is no such path"),
        ("/plans/9", 404, "There is no plan 9"),
        ("/plans/1?against=9", 404, "There is no plan 9"),
        (f"/plans/{10**30}", 400, "'plan' is not valid"),
        ("/jobs/9", 404, "There is no job 9"),
        ("/series?offset=x", 400, "'offset' is not valid"),
        ("/series?q=a%00", 400, "holds a NUL"),
        ("/series/explain?meter=cpu", 400, "'resource' is a required property"),
        ("/agents/forget", 405, "does not take that method"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(admin, site, path, status, cause):
    site.apply(plan_of("quiet"))
    page = admin.get(path)
    assert (page.status, page.response.mimetype) == (status, "text/html")
    assert cause in page.text
    assert "openapi" not in page.text


def test_a_fault_is_logged_and_not_shown(admin, site, monkeypatch, caplog):
    monkeypatch.setattr(site.service.jobs, "show", lambda _: {}["a private detail"])
    page = admin.get("/jobs/1")
    assert page.status == 500
    assert "a private detail" not in page.text
    assert "a private detail" in caplog.text


def test_values_are_written_for_people():
    assert [FILTERS["percent"](s) for s in (None, 0, 0.001, 0.256, 0.999, 1)][1:] == [
        "0%",
        "<1%",
        "26%",
        ">99%",
        "100%",
    ]
    assert [sentence(t) for t in ("it is down.", "node-1 is down")] == [
        "It is down.",
        "node-1 is down.",
    ]
    moments = ("2024-01-01T10:59:00Z", "2024-01-01T12:05:00Z")
    assert [relative(each, NOON).striptags() for each in moments] == ["1 hour ago", "in 5 minutes"]


def test_applying_warns_of_a_suspension_and_each_reason_is_shown(site, admin):
    populate(site)
    assert "ends the suspension" not in admin.get("/plans/2/apply").text

    plans = admin.post("/plans/suspend", reason="Gnocchi is odd")

    assert "Gnocchi is odd" in plans.text
    assert "Applying this one ends the suspension" in admin.get("/plans/2/apply").text


def test_a_job_is_cancelled_from_its_page(admin):
    assert "Cancel the job" in admin.post("/reclassify").text

    assert "It was cancelled by local" in admin.post("/jobs/1/cancel").text
