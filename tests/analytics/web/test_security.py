"""Other sites, other hosts and tenants' text."""

import pytest

from analytics.service.overview import brief_status
from ceilometer_tiered.core import Facts
from tests.support.service.clouds import CPU, bill, plan_of, populate

CHANGES = [
    "/plans/2/apply", "/plans/1/rollback", "/plans/suspend", "/plans/resume", "/reclassify",
    "/agents/forget", "/sign-in", "/sign-out",
]  # fmt: skip


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://shop.example"},
        {"Origin": "http://localhost:8080"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost"},
    ],
)
def test_a_change_from_another_origin_is_refused(admin, site, headers):
    populate(site)
    assert {admin.post(path, headers).status for path in CHANGES} == {403}
    assert brief_status(site.service) | {"has_worker": 0} == {
        "plan": 1,
        "suspended": False,
        "suspended_at": None,
        "has_worker": 0,
        "agents": 2,
        "behind": 0,
    }


def test_a_browser_that_names_only_its_origin_is_served(admin, site):
    admin.post("/plans/suspend", {"Origin": "http://localhost"})
    assert brief_status(site.service)["suspended"]


@pytest.mark.parametrize(
    "request_",
    [
        {"headers": {"Host": "shop.example:8047"}},
        {"headers": {"X-Forwarded-For": "192.0.2.7"}},
        {"environ_base": {"REMOTE_ADDR": "192.0.2.7"}},
    ],
)
def test_without_authentication_only_this_host_sees_the_console(admin, request_):
    response = admin.client.get("/console/", **request_)
    assert response.status_code == 403
    assert "--service-key" not in response.text


def test_tenants_text_stays_text_and_every_page_has_the_security_headers(admin, site):
    text = """"'><marquee onstart=x>{{7*7}}&amp;%2F?#/../é"""
    populate(site, text)
    bill(site, mill=text)
    pages = admin.crawl()
    assert len(pages) > 20
    for path, page in pages.items():
        assert page.status == 200, path
        assert "default-src 'none'" in page.response.headers["Content-Security-Policy"]
        assert page.response.cache_control.no_store
        for tag, attributes in page.elements:
            assert tag not in ("marquee", "style"), path
            assert not {"onstart", "style"} & attributes.keys()
    for path in ("/", "/agents", "/series", "/jobs/2", "/reclassify", "/usage"):
        assert text in pages[path].text
    assert any(f"alarm: alarm {text}" in page.text for page in pages.values())


def test_half_a_character_in_a_name_breaks_no_page(admin, site):
    site.apply(plan_of("quiet"), facts={CPU: Facts(CPU, metadata={"display_name": "web\ud83d"})})
    assert "web?" in admin.get("/series", q="web").text


def test_a_query_cannot_steer_a_link(admin, site):
    site.apply(plan_of("quiet"))
    page = admin.get("/series?offset=1&_external=1&_scheme=javascript&endpoint=x&self=z&view=y")
    assert page.status == 200
    assert all(link.startswith(("/", "#")) for link in page.links)
