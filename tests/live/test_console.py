"""The console in Chromium, served by `tierctl serve`, with and without the real Keystone."""

import contextlib
import time
from types import SimpleNamespace

import pytest
import requests
from keystoneauth1.identity import v3
from keystoneauth1.session import Session
from playwright.sync_api import expect

from ceilometer_tiered.core.times import DAY, format_time
from tests.live.stack.browser import (
    NARROW,
    PATIENCE,
    browser,  # noqa: F401
    chromium,  # noqa: F401
    press,
    sign_in,
)
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program
from tests.support.service.clouds import bill, populate
from tests.support.service.site import NOON, Site
from tests.support.waiting import wait_until

# ruff: noqa: F811

TENANTS_TEXT = '<img src=x onerror="console.error(1)">' + "long" * 40


@contextlib.contextmanager
def serving(servers, folder, project, database=None, **sections):
    site = Site(database or f"sqlite:///{folder}/tiered.db")
    # The server tidies away what is old.
    today = int(time.time()) // DAY * DAY
    bill(site, shop=project, days=[today - ago * DAY for ago in (5, 4, 3)])
    populate(site, TENANTS_TEXT)
    rows = (f"{format_time(NOON + t)},vm-1,cpu,5\n" for t in range(0, 2 * DAY, 300))
    (folder / "history.csv").write_text("timestamp,resource_id,meter,value\n" + "".join(rows))
    port = free_port()
    sections |= {
        "api": sections.get("api", {}) | {"port": port},
        "database": {"connection": site.conf.database.connection},
        "history": {"locations": "history.csv"},
        "learning": {"interval": 0},
        "profiles": {"absent": "alarms,billing"},
    }
    write_ini(folder / "tiered.conf", sections)
    tierctl = python_program("tierctl", "ceilometer-tiered")
    command = [tierctl, "--debug", "serve", "--config-file", "tiered.conf"]
    server = servers.supervisor.start("tiered-console", command, folder)
    url = f"http://{LOOPBACK}:{port}"
    server.wait_until_ready(lambda: answers(f"{url}/healthcheck"))
    yield SimpleNamespace(url=url, log=server.log, service=site.service)
    server.stop()
    site.service.context.database.close()


@pytest.fixture(scope="module")
def local(servers, tmp_path_factory):
    with serving(servers, tmp_path_factory.mktemp("console"), "shop") as console:
        yield console


@pytest.fixture(scope="module")
def guarded(servers, keystone, postgres, tmp_path_factory):
    project = keystone.create_project("console-shop")
    checking = {
        "www_authenticate_uri": keystone.url,
        "token_cache_time": -1,
        **keystone.admin_credentials,
    }
    sections = {"api": {"auth": "keystone"}, "keystone_authtoken": checking}
    sections["database"] = postgres.create_database("console")
    with serving(servers, tmp_path_factory.mktemp("console"), project, **sections) as console:
        console.project = project
        yield console


def sections(page):
    return page.get_by_role("navigation", name="Sections").get_by_role("link").all_inner_texts()


def test_every_page_fits_a_phone_and_has_its_controls_named(local, browser):
    page = browser.open(local.url, NARROW)
    for path in (
        *("", "agents", "tiers", "series", "series/explain?resource=vm-1&meter=cpu", "plans"),
        *("plans/2", "plans/2/apply", "reclassify", "jobs/2", "usage"),
    ):
        assert page.goto(f"{local.url}/console/{path}").ok
        assert page.evaluate("document.documentElement.scrollWidth") == NARROW[0], path
        assert page.locator("h1").count() == 1
        controls = page.locator("input:not([type=hidden]), select, textarea")
        assert all(controls.evaluate_all("all => all.map(each => each.labels.length)"))


def test_a_series_is_found_and_a_plan_applied_by_keyboard(local, browser):
    page = browser.open(local.url)
    press(page, "Series")
    expect(page.get_by_role("table")).to_contain_text(TENANTS_TEXT)
    page.get_by_role("searchbox").press_sequentially("web")
    press(page, "Search")
    press(page, "cpu")
    expect(page.get_by_role("main")).to_contain_text("It has 3 change points a week")

    for name in ("Plans", "Plan 2", "Apply…", "Apply plan 2"):
        press(page, name)
    expect(page.get_by_role("status")).to_contain_text("Plan 2 is active")
    for name in ("Roll back…", "Roll back"):
        press(page, name)
    assert local.service.plans.show(None)["id"] == 1


def test_a_jobs_page_follows_it_to_its_result(local, browser):
    page = browser.open(f"{local.url}/console/reclassify")
    page.get_by_label("Meters").fill("cpu")
    page.get_by_role("button", name="Reclassify").click()
    expect(page.get_by_role("status")).to_have_text("The job is done.", timeout=PATIENCE)
    page.get_by_role("link", name="Review plan 3").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Plan 3")


def test_a_form_on_another_origin_changes_nothing(local, browser):
    page = browser.open(local.url, expected_statuses=[403])
    # Another port of the same host, to which a SameSite cookie would be no obstacle.
    elsewhere = f"http://{LOOPBACK}:{free_port()}/"
    form = f'<form method=post action="{local.url}/console/plans/suspend"><button>Go</button>'
    page.route(f"{elsewhere}**", lambda route: route.fulfill(body=form, content_type="text/html"))
    page.goto(elsewhere)
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("did not come from the console's own pages")
    assert local.service.plans.show(None)["status"] == "active"


def test_an_admin_signs_in_changes_something_and_signs_out(guarded, keystone, browser):
    password = keystone.admin_credentials["password"]
    page = browser.open(f"{guarded.url}/console/plans/2/apply", expected_statuses=[403])
    sign_in(page, "admin", "not the password")
    expect(page.get_by_role("alert")).to_contain_text("Keystone did not accept")
    sign_in(page, "admin", password)
    press(page, "Apply plan 2")
    assert guarded.service.plans.show(None)["applied_by"] == "admin"
    expect(page.get_by_role("banner")).to_contain_text("the whole system")

    assert page.evaluate("document.cookie") == ""
    jar = {each["name"]: each["value"] for each in page.context.cookies()}

    def status_with_cookie(path):
        url = f"{guarded.url}{path}"
        return requests.get(url, cookies=jar, allow_redirects=False, timeout=60).status_code

    assert (status_with_cookie("/console/"), status_with_cookie("/v1/status")) == (200, 401)
    press(page, "Sign out")
    page.wait_for_url("**why=out*")
    assert (page.context.cookies(), status_with_cookie("/console/")) == ([], 303)
    assert password not in guarded.log()


def test_a_projects_reader_sees_its_usage_and_nothing_else(guarded, keystone, browser):
    password, user = keystone.admin_credentials["password"], keystone.create_user("console-reader")
    keystone.grant("reader", user, guarded.project)
    page = browser.open(f"{guarded.url}/console/usage?by=day", expected_statuses=[403, 400])
    sign_in(page, "console-reader", password, "admin")
    expect(page.get_by_role("alert")).to_contain_text("Name one of yours: console-shop")
    sign_in(page, "console-reader", password)
    assert sections(page) == ["Usage"]
    assert page.locator("tbody th").all_inner_texts() == [guarded.project] * 3
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    saved = download.value.path().read_text()
    assert (",2000," in saved, "mill" in saved) == (True, False)
    assert page.goto(f"{guarded.url}/console/plans").status == 403


def test_a_pasted_token_signs_in_and_outlives_signing_out(guarded, keystone, browser):
    password = keystone.admin_credentials["password"]
    login = v3.Password(
        keystone.url,
        username="admin",
        password=password,
        user_domain_id="default",
        system_scope="all",
    )
    token = Session(auth=login).get_token()
    page = browser.open(guarded.url)
    page.get_by_text("Single sign-on").click()
    page.get_by_label("Token").fill(token)
    press(page, "Use this token")
    assert len(sections(page)) == 7
    press(page, "Sign out")
    assert requests.get(f"{guarded.url}/v1/status", headers={"X-Auth-Token": token}, timeout=60).ok


def is_alive(guarded, cookies):
    jar = {each["name"]: each["value"] for each in cookies}
    url = f"{guarded.url}/console/plans"
    return requests.get(url, cookies=jar, allow_redirects=False, timeout=60).status_code == 200


def test_signing_in_from_a_second_tab_ends_the_first_session(guarded, keystone, browser):
    page = browser.open(f"{guarded.url}/console/")
    sign_in(page, "admin", keystone.admin_credentials["password"])
    first, tab = page.context.cookies(), page.context.new_page()
    assert is_alive(guarded, first)

    tab.goto(f"{guarded.url}/console/sign-in")
    sign_in(tab, "admin", keystone.admin_credentials["password"])

    assert (is_alive(guarded, first), is_alive(guarded, page.context.cookies())) == (False, True)


def test_signing_out_works_while_the_database_is_down_and_no_page_names_it(
    guarded, keystone, postgres, browser
):
    page = browser.open(f"{guarded.url}/console/", expected_statuses=[503])
    # Keystone does not revoke a pasted token, so only the session's own end can stop it.
    page.get_by_text("Single sign-on").click()
    page.get_by_label("Token").fill(keystone.session.get_token())
    press(page, "Use this token")
    stolen, tab = page.context.cookies(), page.context.new_page()

    with postgres.outage("console"):
        tab.goto(f"{guarded.url}/console/usage")
        expect(tab.get_by_role("alert")).to_contain_text("The database cannot be used")
        assert str(postgres.port) not in tab.content()
        press(page, "Sign out")
        expect(page.get_by_role("status")).to_have_text("You are signed out.")

    assert page.context.cookies() == []
    wait_until(lambda: not is_alive(guarded, stolen), "the session to end", timeout=20)


def test_a_download_after_a_session_has_ended_leads_back_to_its_page(guarded, keystone, browser):
    month = format_time(time.time())[:7]
    page = browser.open(f"{guarded.url}/console/usage/months/{month}/adjustments.csv")
    sign_in(page, "admin", keystone.admin_credentials["password"])
    expect(page.get_by_role("status")).to_contain_text("Ask for the file again from this page")
    assert f"/usage/months/{month}?" in page.url
