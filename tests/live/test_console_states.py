"""What the console says in each state of the service, in Chromium, with a clock that tests turn."""

import re
import socket
import threading
from dataclasses import replace

import pytest
from keystoneauth1.identity import v3
from keystoneauth1.session import Session
from playwright.sync_api import expect
from werkzeug.serving import make_server

from analytics.service.jobs.queue import JobQueue
from analytics.service.results import Paging
from analytics.service.savings import savings_by_day
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.plan import Tier
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.schedule import Window
from ceilometer_tiered.core.times import DAY, HOUR, format_time
from ceilometer_tiered.delivery.states import Feature
from tests.live.stack.browser import NARROW, browser, chromium, press  # noqa: F401
from tests.live.stack.ports import LOOPBACK
from tests.support.plans import EVERY_DAY, assign, assign_stock, make_plan
from tests.support.service.api import site_with_api
from tests.support.service.clouds import CPU, bill, populate
from tests.support.service.running import Host, report, work
from tests.support.service.site import NOON

# ruff: noqa: F811

SCREENS = (
    *("", "agents", "tiers", "series", "series/explain?resource=vm-1&meter=cpu", "plans"),
    *("plans/1", "plans/2", "plans/2/apply", "plans/1/rollback", "plans/suspend", "plans/resume"),
    *("tiers?plan=2", "series?plan=2", "series/explain?plan=2&resource=vm-1&meter=cpu"),
    *("reclassify", "jobs/2", "usage", "nowhere"),
)
CONTROLS = "a[href], button, input:not([type=hidden], [type=radio]), :checked[type=radio], select"
CONTROLS += ", textarea, summary"


@pytest.fixture
def site(tmp_path):
    site = site_with_api(tmp_path)
    site.service.series.project_names = lambda: {"shop": "The Shop", "p1": "mill"}
    server = make_server(LOOPBACK, 0, site.app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    site.url = f"http://{LOOPBACK}:{server.port}/console/"
    yield site
    server.shutdown()
    thread.join()
    site.service.context.database.close()


def main(page):
    return page.get_by_role("main")


def test_a_suspension_shows_on_every_screen_and_each_works_by_keyboard(site, browser):
    bill(site)
    populate(site)
    site.service.overrides.open_incident(["vm-1"], "admin")
    page = browser.open(site.url, expected_statuses=[404])
    press(page, "Suspend…", "Suspend")
    expect(page.get_by_role("status")).to_contain_text("0 of 2 agents confirmed it")

    texts = {}
    for path in SCREENS:
        page.goto(site.url + path)
        texts[path] = main(page).inner_text()
        assert "Plans are suspended" in texts[path], path
        assert page.get_by_role("navigation", name="Sections").is_visible(), path
        assert unreachable_by_tab(page) == [], path

    assert re.search(r"node-1/tiered.compute\s+updating", texts["agents"])
    assert "An incident has it polled" not in texts[SCREENS[4]]
    assert "once plans are resumed" in texts[SCREENS[4]]
    assert "Nothing changes for the agents while plans are suspended" in texts["plans/1/rollback"]
    assert "a job applies nothing" in texts["reclassify"]
    page.goto(f"{site.url}plans/2/apply")
    press(page, "Apply plan 2")
    expect(page.get_by_role("status")).to_contain_text("suspension has ended. Plan 2 is active")


def unreachable_by_tab(page):
    """The visible controls that Tab passes over, or that show no focus."""
    count = page.evaluate(
        """selector => {
            window.left = new Set(
                [...document.querySelectorAll(selector)].filter(each => each.checkVisibility()));
            addEventListener("focusin", ({target}) => {
                if (getComputedStyle(target).outlineStyle !== "none") left.delete(target);
            });
            return left.size;
        }""",
        CONTROLS,
    )
    assert count > 7
    # A date takes a few stops.
    for _ in range(count + 8):
        page.keyboard.press("Tab")
    return page.evaluate("[...left].map(each => each.outerHTML)")


def test_the_first_day_leads_from_a_failure_to_a_plan_with_nothing_asked(site, browser, tmp_path):
    history, service = tmp_path / "history.csv", site.service
    site.set("history", locations=[str(history)])
    site.set("profiles", absent=[])
    job = service.jobs.submit("learn", JobQueue.LEARNING, {}, "service")
    page = browser.open(site.url)
    expect(main(page)).to_contain_text("The first plan is being learned, in job 1")
    expect(main(page)).not_to_contain_text("ask for one now")
    site.finish(job)
    page.reload()
    expect(main(page)).to_contain_text("Learning failed")

    rows = (f"{format_time(NOON - t)},vm-1,cpu,5\n" for t in range(0, DAY, 300))
    history.write_text("timestamp,resource_id,meter,value\n" + "".join(rows))
    press(page, "ask for one now")
    page.get_by_role("button", name="Reclassify").click()
    expect(page.get_by_role("status")).to_have_text("The job is queued.")
    site.finish({"id": 2})
    expect(main(page)).to_contain_text("Plan 1 was made")
    press(page, "Overview")
    expect(main(page)).not_to_contain_text("Learning failed")

    press(page, "Review plan 1", "Apply…")
    expect(main(page)).to_contain_text("It can only add readings")
    press(page, "Apply plan 1")
    expect(page.get_by_role("status")).to_contain_text("Plan 1 is active")


def test_the_overview_answers_three_questions_as_the_commands_do(site, browser):
    site.apply(make_plan({CPU: assign()}))
    canary, *others = (Host(site, name) for name in "abc")
    report(site, canary.poll(spikes=10, spikes_by_tiers=9, spikes_by_stock=4))
    canary.sync()
    for each in others:
        each.state["batches"] = Feature("failed", "none listens")
        each.poll(batches=0, batched=0, bytes=100_000, messages=20)
    work(site)
    page = browser.open(site.url, NARROW)
    saved, readers, to_do = (
        page.get_by_role("region", name=name)
        for name in ("What is saved?", "Do readers have everything?", "What should you do next?")
    )

    [day] = savings_by_day(site.service.context, Paging()).items
    expect(saved).to_contain_text(f"{day['bytes_saved']:.0%} less")
    expect(saved).to_contain_text("Since 1 Jan 2024, 12:00 UTC. 1 of 3 hosts saves now.")
    expect(saved).to_contain_text(re.compile(r"90% seen\s*40% without faster readings"))
    expect(readers).to_contain_text("Not known.")
    expect(to_do).to_contain_text("Install ceilometer-tiered on the notification nodes")
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW[0]

    for each in others:
        site.service.agents.forget(each.name)
    page.reload()
    expect(saved).to_contain_text(f"{day['bytes_saved']:.0%} less")
    expect(readers).to_contain_text("Yes.")
    expect(to_do).to_contain_text("Nothing. All is set up")

    site.now += 300
    report(site, canary.poll(taken=11))
    work(site)
    page.reload()
    expect(readers).to_contain_text(re.compile("Maybe not.*has 111 of 200 readings", re.S))
    assert page.locator(".good").count() == 0


def test_agents_are_shown_as_they_are_and_are_forgotten_only_while_silent(site, browser):
    populate(site)
    site.now += HOUR
    Host(site, "paused", suspended=True).sync()
    page = browser.open(f"{site.url}agents")
    expect(page.get_by_role("row", name="paused")).to_contain_text("suspended")
    expect(page.get_by_role("table", name="Notification agents")).to_contain_text("silent")

    pages = [browser.open(f"{site.url}agents") for _ in range(4)]
    site.host.sync()
    for each, name, said in zip(
        pages,
        ("box/", "box/", "node-1/", "n/notification"),
        ("is forgotten", "is forgotten", "has called again", "is forgotten"),
        strict=True,
    ):
        each.get_by_role("button", name=f"Forget {name}").press("Enter")
        expect(each.get_by_role("status")).to_contain_text(said)
    names = [each["name"] for each in site.service.agents.page(Paging()).items]
    assert names == ["node-1/tiered.compute", "paused/tiered.compute"]


def test_a_series_page_goes_by_its_host_and_finds_disks_and_new_instances(site, browser):
    vm, meter = "0a1b2c3d-0000-4000-8000-00000000002a", "disk.device.read.bytes"
    series = assign_stock(f"{vm}-vda", meter, flags=("independent",))
    site.apply(
        make_plan(series), facts={k: Facts(k, "p1", {"display_name": "web-1"}) for k in series}
    )
    owners, intervals = {vm: "web-1", "new": "web-9"}, {meter: 300, "cpu": 300}
    Host(site, owners=owners, intervals=intervals, tick=60).sync()

    page = browser.open(f"{site.url}series/explain?resource=web-1&meter={meter}")
    expect(main(page)).to_contain_text("it is in the tier quiet")
    # Its tier's floor is an hour, but its host skips nothing.
    expect(main(page)).to_contain_text(re.compile(r"Next poll\s*in [1-5] minutes? at the latest"))

    page.goto(f"{site.url}series?q=web-9")
    press(page, "cpu")
    expect(main(page)).to_contain_text(re.compile("Not in the plan.*Next poll", re.S))
    page.goto(f"{site.url}series/explain?resource=nobody&meter=cpu")
    expect(main(page)).to_contain_text("no agent polls it")
    expect(main(page)).not_to_contain_text("Next poll")


def test_series_are_listed_as_they_are_polled_and_found_by_name(site, browser):
    names = {"a": "web-10", "b": "web-1", "c": "db"}
    keys = {name: SeriesKey(vm, "cpu") for vm, name in names.items()}
    facts = {key: Facts(key, "p1", {"display_name": name}) for name, key in keys.items()}
    site.apply(
        make_plan(dict.fromkeys(facts, assign("nightly", flags=("independent",)))), facts=facts
    )
    site.service.overrides.pin(Selector(resource=("c",)), "admin", interval=600)
    page = browser.open(site.url)

    def found(query):
        page.goto(f"{site.url}series?{query}")
        return page.locator("tbody .id").all_inner_texts()

    assert found("tier=nightly") == ["a", "b"]
    assert found("tier=-") == ["c"]
    expect(page.get_by_role("table")).to_contain_text(re.compile(r"in place of nightly\s+pin"))
    assert found("q=web-1") == ["b", "a"]
    assert found("q=mill") == found("project=mill") == ["a", "b", "c"]
    assert found("q=" + "db+" * 9) == ["c"]
    expect(page.get_by_role("alert")).to_contain_text("Only the first 8 words")
    page.goto(f"{site.url}series/explain?resource=web-1&meter=cpu")
    assert "resource=b&" in page.url
    page.goto(f"{site.url}tiers")
    expect(page.locator("section", has_text="no tier")).to_contain_text("1 series")
    press(page, "2 series")
    expect(page.get_by_role("heading", level=2)).to_have_text("2 series")


def test_a_job_takes_names_and_says_what_it_missed_and_that_it_was_cancelled(
    site, browser, tmp_path
):
    populate(site)
    rows = (f"{format_time(NOON - t)},vm-1,cpu,5,shop\n" for t in range(0, DAY, 300))
    (tmp_path / "h.csv").write_text(
        "timestamp,resource_id,meter,value,project_id\n" + "".join(rows)
    )
    site.set("history", locations=[str(tmp_path / "h.csv")])
    page = browser.open(f"{site.url}reclassify")
    page.get_by_label("Resources").fill("web-1")
    page.get_by_label("Projects").fill("the shop\nThe Shpo")
    page.get_by_role("button", name="Reclassify").click()
    stale = browser.open(f"{site.url}jobs/3", java_script_enabled=False)
    assert site.finish({"id": 3})["result"]["selected"] == 1
    expect(page.locator(".notice.warn")).to_have_text(re.compile("^No project is “The Shpo”"))

    press(page, "Reclassify")
    page.get_by_role("button", name="Reclassify").click()
    press(page, "Cancel the job")
    expect(main(page)).to_contain_text("The job is cancelled. It saves and applies nothing")
    own = {"Sec-Fetch-Site": "same-origin"}
    late = stale.request.post(f"{site.url}jobs/3/cancel", headers=own)
    assert "The job had already ended" in late.text()


def test_a_comparison_says_who_moves_and_why_and_explains_the_candidate(site, browser):
    populate(site)
    stays = SeriesKey("vm-2", "cpu")
    plan = make_plan({CPU: assign("busy", reason="it is never calm"), stays: assign("nightly")})
    later = Tier(1800, (Window(EVERY_DAY, 120, 300, 300),))
    facts = {CPU: Facts(CPU, "shop", {"display_name": "web-1"})}
    site.store(replace(plan, tiers={**plan.tiers, "nightly": later}), facts=facts)

    page = browser.open(f"{site.url}plans/3", color_scheme="dark")

    row = page.get_by_role("row").filter(has_text="web-1")
    expect(row).to_contain_text(re.compile("in The Shop.*nightly.*busy.*It is never calm", re.S))
    expect(page.get_by_role("row").filter(has_text="box")).to_contain_text("no longer lists it")
    week = r"Before: 14 h .* 1 h.*01:00.03:00.*After: 21 h .* 30 min.*02:00.05:00"
    expect(main(page)).to_contain_text(re.compile(week, re.S))
    floor, card = (
        page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{colour}")
        for selector, colour in ((".ground", "fill"), (".card", "backgroundColor"))
    )
    assert contrast(floor, card) > 2
    row.get_by_role("link").press("Enter")
    expect(main(page)).to_contain_text(re.compile(r"How plan 3 would poll it.*tier busy", re.S))


def contrast(*colours):
    def luminance(colour):
        channels = (((int(n) / 255 + 0.055) / 1.055) ** 2.4 for n in re.findall(r"\d+", colour))
        return sum(a * b for a, b in zip(channels, (0.2126, 0.7152, 0.0722), strict=True)) + 0.05

    return max(map(luminance, colours)) / min(map(luminance, colours))


def test_a_form_that_was_opened_before_a_suspension_asks_again(site, browser):
    populate(site)
    page = browser.open(f"{site.url}plans/2/apply", expected_statuses=[409])
    page.get_by_label("Reason").fill("weekly")
    site.service.plans.suspend("a colleague")

    press(page, "Apply plan 2")

    expect(page.get_by_role("alert")).to_contain_text("suspended after you opened this page")
    assert site.service.plans.show(1)["status"] == "suspended"
    expect(page.get_by_label("Reason")).to_have_value("weekly")
    press(page, "Apply plan 2")
    expect(page.get_by_role("status")).to_contain_text("suspension has ended. Plan 2 is active")


@pytest.mark.parametrize("is_hung", [False, True])
def test_without_keystone_series_are_shown_and_a_project_is_not_called_misspelt(
    site, browser, is_hung, monkeypatch
):
    monkeypatch.setattr("analytics.service.plans.series._WAIT_FOR_NAMES", 0.2)
    populate(site)
    # It accepts connections and never answers, or has closed its port.
    with socket.create_server((LOOPBACK, 0)) as keystone:
        login = v3.Token(f"http://{LOOPBACK}:{keystone.getsockname()[1]}/v3", "a token")
        service = site.service
        service.context.session = lambda: Session(auth=login)
        service.series.__init__(service.context, service.profiles, service.agents)
        del service.series.project_names
        if not is_hung:
            keystone.close()

        page = browser.open(f"{site.url}series", expected_statuses=[503])
        expect(main(page)).to_contain_text("Keystone does not answer, so projects are shown")
        expect(page.get_by_role("table")).to_contain_text("web-1")
        page.goto(f"{site.url}series?project=shop")
        expect(page.get_by_role("table")).to_contain_text("web-1")
        page.goto(f"{site.url}series?project=The+Shop")
        expect(main(page)).to_contain_text("'The Shop' cannot be found by name. Give its id")
