"""The console as it is deployed: over a real agent and broker, and behind a proxy with TLS."""

import contextlib
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from ceilometer_tiered.core.plan import Tier
from ceilometer_tiered.core.schedule import Window
from ceilometer_tiered.core.times import HOUR
from tests.live.stack import wsgi
from tests.live.stack.analytics import Analytics
from tests.live.stack.browser import (  # noqa: F401
    NARROW,
    PATIENCE,
    browser,
    chromium,
    press,
    sign_in,
)
from tests.live.stack.ini import write_ini
from tests.live.stack.nginx import start_tls_proxy
from tests.live.stack.ports import LOOPBACK, free_port
from tests.support.node.live import poll, waits
from tests.support.plans import EVERY_DAY, assign_stock, make_plan
from tests.support.service.clouds import bill, populate
from tests.support.service.site import Site
from tests.support.waiting import wait_until

# ruff: noqa: F811

TICK, INTERVAL = 1, 6


@pytest.fixture
def analytics(tmp_path_factory, supervisor, rabbitmq, keystone):
    return Analytics(supervisor, tmp_path_factory.mktemp("analytics"), rabbitmq, keystone)


def test_an_agent_follows_each_switch_and_the_console_says_when_it_cannot(
    ceilometer, analytics, hypervisor, rabbitmq, gnocchi, browser
):
    guest = hypervisor.boot()
    site = Site(analytics.database_url)
    with contextlib.closing(site.service.context.database):
        for interval in (TICK, 2 * TICK):
            series = assign_stock(guest.uuid, "cpu", tolerance=1e12, flags=("independent",))
            always = Tier(HOUR, (Window(EVERY_DAY, 0, 24 * 60, interval),))
            site.store(replace(make_plan(series, tick=TICK), tiers={"quiet": always}))
    analytics.options |= {"learning": {"interval": 0}}
    analytics.start()
    analytics.serve(ceilometer)
    ceilometer.configure("tiered", sync_interval=2)
    poll(ceilometer, "cpu", tick=TICK, interval=INTERVAL)
    publishers = ceilometer.gnocchi_publisher(TICK), ceilometer.file_publisher()
    ceilometer.publish_to(*(f"tiered://?fast=true&to={each}" for each in publishers))
    ceilometer.start_notification()
    ceilometer.start_polling()
    page = browser.open(analytics.url)
    home, status, main = page.url, page.get_by_role("status"), page.get_by_role("main")

    def is_obeyed(said, wait):
        expect(status).to_contain_text(said)
        expect(status).to_contain_text("Every agent has confirmed it", timeout=PATIENCE)
        since = len(ceilometer.samples("cpu"))
        wait_until(lambda: wait in waits(ceilometer.samples("cpu")[since:]), f"a wait of {wait} s")

    def comes_to_show(path, text):
        wait_until(lambda: page.goto(home + path) and text in main.inner_text(), text, interval=1)

    wait_until(lambda: gnocchi.measures(guest.uuid, "cpu"), "a first point")
    comes_to_show("", "Run 'gnocchi-tiered install'")
    expect(main).to_contain_text("Yes. The latest readings of every host have reached")
    page.goto(f"{home}plans/1/apply")
    press(page, "Apply plan 1")
    is_obeyed("Plan 1 is active", TICK)
    comes_to_show(f"series/explain?resource={guest.uuid}&meter=cpu", "read: schedule")
    expect(page.get_by_role("img", name=re.compile("Its last .* were read"))).to_be_visible()

    press(page, "Plans", "Plan 2", "Apply…", "Apply plan 2")
    is_obeyed("Plan 2 is active", 2 * TICK)
    press(page, "Roll back…", "Roll back")
    is_obeyed("Plan 1 is active", TICK)
    press(page, "Overview", "Suspend…", "Suspend")
    is_obeyed("Plans are suspended", INTERVAL)
    press(page, "Resume…", "Resume")
    is_obeyed("Plan 1 is active", TICK)

    rabbitmq.kill()
    for steps, said in (
        (("Suspend…", "Suspend"), "Plans are suspended"),
        (("Resume…", "Resume"), "Plan 1 is active"),
        (("Roll back…", "Roll back"), "No plan is active"),
        (("Suspend…", "Suspend"), "Plans are suspended"),
    ):
        press(page, *steps)
        expect(status).to_contain_text(re.compile(f"{said}.*0 of 1 agent confirmed it", re.S))
    agents = browser.open(f"{home}agents").get_by_role("table", name="Polling agents")
    expect(agents).to_contain_text(re.compile(r"(updating|silent)\s+1"))
    rabbitmq.start()
    is_obeyed("Plans are suspended", INTERVAL)
    press(page, "Agents")
    expect(page.get_by_role("table").first).to_contain_text(re.compile(r"up to date\s+none"))


def test_a_session_holds_behind_a_tls_proxy_with_two_processes(
    keystone, supervisor, browser, tmp_path
):
    project = keystone.create_project("console-proxied")
    keystone.grant("admin", keystone.create_user("console-operator"), project)
    site = Site(f"sqlite:///{tmp_path}/tiered.db")
    with contextlib.closing(site.service.context.database):
        bill(site)
        populate(site)
    options = {
        "api": {"auth": "keystone"},
        "database": {"connection": site.conf.database.connection},
        "keystone_authtoken": {"www_authenticate_uri": keystone.url, **keystone.admin_credentials},
    }
    write_ini(config := tmp_path / "tiered.conf", options)
    ports = [free_port(), free_port()]
    for port in ports:
        (folder := tmp_path / str(port)).mkdir()
        env = {"TIERED_CONFIG_FILE": str(config)}
        wsgi.serve(supervisor, f"api-{port}", "analytics.api.wsgi:application", port, folder, env)
    url = start_tls_proxy(supervisor, tmp_path, ports) + "/console/"
    password = keystone.admin_credentials["password"]

    page = browser.open(
        f"{url}usage.csv?from=2024-01-01&to=2024-01-31", NARROW, ignore_https_errors=True
    )
    sign_in(page, "console-operator", password)

    expect(page.get_by_role("status")).to_contain_text("You are signed in")
    expect(page.get_by_label("Last day")).to_have_value("2024-01-31")
    expect(page.get_by_role("banner").get_by_text("console-proxied")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW[0]
    [cookie] = page.context.cookies()
    assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
    press(page, "Plans", "Suspend…", "Suspend")
    expect(page.get_by_role("table", name="Latest changes")).to_contain_text("console-operator")

    def answers(path):
        """By each process, to a copy of the cookie."""
        copy = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        asked = [page.request.get(url + path, headers=copy, max_redirects=0) for _ in range(4)]
        log = (tmp_path / "access.log").read_text().splitlines()
        served = {line.split()[0] for line in log if line.endswith(path)}
        assert served == {f"{LOOPBACK}:{port}" for port in ports}
        return {each.status for each in asked}

    assert answers("tiers") == {200}
    press(page, "Sign out")
    assert answers("agents") == {303}
