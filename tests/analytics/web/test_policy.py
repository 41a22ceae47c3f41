"""Who sees what. The middleware and the policy are real, and only Keystone's answers are not."""

import pytest
from keystonemiddleware import auth_token
from keystonemiddleware.auth_token._exceptions import InvalidToken

from analytics.daemon import create_app
from analytics.service.overview import brief_status
from analytics.service.rollout import rotate_key
from tests.support.service.api import unused_port
from tests.support.service.clouds import bill, populate
from tests.support.service.console import OWN_PAGE, Visitor

DOMAIN = {"id": "default", "name": "Default"}
SYSTEM = {"system": {"all": True}}
SHOP = {"project": {"id": "shop", "name": "the-shop", "domain": DOMAIN}}
SECTIONS = {"/agents", "/tiers", "/series", "/plans", "/reclassify", "/usage"}


@pytest.fixture
def tokens(monkeypatch):
    scopes = {"admin": SYSTEM, "reader": SYSTEM, "member": SHOP, "auditor": SHOP, "billing": SHOP}
    known = {
        f"token-of-{role}": {
            "methods": ["password"],
            "expires_at": "2999-01-01T00:00:00Z",
            "user": {"id": role, "name": f"the-{role}", "domain": DOMAIN},
            "roles": [{"id": role, "name": role}],
            **scope,
        }
        for role, scope in scopes.items()
    }
    known["token-of-tenant"] = known["token-of-member"] | {
        "roles": known["token-of-reader"]["roles"]
    }

    def fetch_token(self, token, **_):
        if token not in known:
            raise InvalidToken
        return {"token": known[token]}

    monkeypatch.setattr(auth_token.AuthProtocol, "fetch_token", fetch_token)
    return known


@pytest.fixture
def visitor(site, tokens, tmp_path):
    """Returns a function that signs in as a role."""
    (tmp_path / "policy.yaml").write_text('"tiers:read": "rule:reader or role:auditor"\n')
    nowhere = f"http://127.0.0.1:{unused_port()}/v3"
    (tmp_path / "tiered.conf").write_text(
        f"[keystone_authtoken]\nwww_authenticate_uri = {nowhere}\nauth_type = password\n"
        f"auth_url = {nowhere}\n"
    )
    site.conf([f"--config-file={tmp_path}/tiered.conf"])
    site.set("api", auth="keystone")
    populate(site)
    app = create_app(site.service)

    def sign_in(role=None):
        visitor = Visitor(app)
        visitor.first = role and visitor.post("/sign-in", token=f"token-of-{role}")
        return visitor

    return sign_in


def test_a_stranger_is_asked_to_sign_in_and_then_led_back(visitor):
    stranger = visitor()
    asked = stranger.get("/series?q=web+cpu").response.request
    assert asked.path.endswith("/sign-in")
    page = stranger.post(f"/sign-in?{asked.query_string.decode()}", token="token-of-reader")
    assert "web cpu" in page.values("input", "value")


@pytest.mark.parametrize("then", ["//shop.example", "https://shop.example", "../v1", "a%0d%0ab"])
def test_signing_in_leads_nowhere_else(visitor, then):
    form = {"token": "token-of-admin"}
    response = visitor().client.post(f"/console/sign-in?then={then}", data=form, headers=OWN_PAGE)
    assert response.location == "/console/"


def test_the_cookie_hides_the_token_and_opens_only_the_console(visitor):
    client = visitor("admin").client
    cookie = client.get_cookie("tiered_console", path="/console")
    assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", False)
    assert "token-of" not in cookie.value
    client.set_cookie("tiered_console", cookie.value, path="/")
    assert client.get("/v1/status").status_code == 401
    assert client.get("/v1/status", headers={"X-Auth-Token": cookie.value}).status_code == 401
    assert client.get("/console/").status_code == 200


def test_the_cookie_is_secure_if_the_browser_used_tls(visitor):
    stranger = visitor()
    stranger.post("/sign-in", OWN_PAGE | {"Origin": "https://localhost"}, token="token-of-admin")
    assert stranger.client.get_cookie("tiered_console", path="/console").secure


def test_a_session_ends_with_its_token_or_by_signing_out(visitor, tokens):
    admin, reader, forger = visitor("admin"), visitor("reader"), visitor()
    del tokens["token-of-reader"]
    assert "Your session has ended" in reader.get("/plans").text
    assert "You are signed out" in admin.post("/sign-out").text
    forger.client.set_cookie("tiered_console", "token-of-admin", path="/console")
    assert "Use your OpenStack account" in admin.get("/plans").text
    assert forger.get("/plans").response.request.path.endswith("/sign-in")


def test_signing_out_ends_every_copy_of_the_cookie_in_every_process(visitor, site):
    admin, thief = visitor("admin"), Visitor(create_app(site.service))
    cookie = admin.client.get_cookie("tiered_console", path="/console").value
    thief.client.set_cookie("tiered_console", cookie, path="/console")
    assert thief.get("/usage").response.request.path.endswith("/usage")

    admin.post("/sign-out")

    assert "Your session has ended" in thief.get("/usage").text


def test_a_new_signing_key_ends_sessions_and_all_processes_agree_on_the_next(visitor, site):
    before = visitor("admin")
    rotate_key(site.service.context, "admin")
    assert "Your session has ended" in before.get("/usage").text

    cookie = visitor("admin").client.get_cookie("tiered_console", path="/console").value
    started_later = Visitor(create_app(site.service))
    started_later.client.set_cookie("tiered_console", cookie, path="/console")
    assert started_later.get("/usage").response.request.path.endswith("/usage")


def test_failed_sign_ins_are_logged_and_slowed_down(visitor, site, caplog):
    assert [visitor("nobody").first.status for _ in range(6)] == [403] * 5 + [429]
    assert "Try again in 2 s" in visitor("admin").first.text
    assert caplog.text.count("from 127.0.0.1 failed") == 5
    assert "token-of-nobody" not in caplog.text

    site.now += 2

    assert visitor("admin").first.status == 200


def test_signing_in_says_why_it_failed(visitor):
    assert "Keystone did not accept that token" in visitor("nobody").first.text
    assert "That is not a token" in visitor().post("/sign-in", token="é\n☃").text
    page = visitor().post("/sign-in", user="someone", password="a-secret")
    assert (page.status, "Keystone does not answer" in page.text) == (503, True)
    assert "a-secret" not in page.response.text


def test_changes_are_recorded_under_the_users_name(visitor, site):
    visitor("admin").post("/plans/2/apply")
    assert site.service.plans.show(2)["applied_by"] == "the-admin"


def test_a_reader_sees_everything_and_can_change_nothing(visitor, site):
    reader = visitor("reader")
    pages = reader.crawl()
    assert pages.keys() >= SECTIONS
    for page in pages.values():
        assert page.status == 200
        assert page.values("form", "method") == ["post"], "only the form for signing out"
    for path in ("/plans/2/apply", "/plans/1/rollback", "/plans/suspend", "/plans/resume"):
        assert (reader.get(path).status, reader.post(path).status) == (403, 403)
    assert reader.post("/reclassify").status == 403
    assert reader.post("/agents/forget", name="box").status == 403
    assert brief_status(site.service)["plan"] == 1


def test_a_rule_in_the_policy_file_opens_just_its_page(visitor):
    auditor = visitor("auditor")
    assert {path: page.status for path, page in auditor.crawl().items()} == {
        "/": 200,
        "/tiers": 200,
    }
    assert {auditor.get(path).status for path in SECTIONS - {"/tiers"}} == {403}


@pytest.mark.parametrize(("role", "sees_all"), [("billing", True), ("tenant", False)])
def test_billing_sees_all_usage_and_a_projects_reader_its_own(visitor, site, role, sees_all):
    bill(site)
    user = visitor(role)
    pages = user.crawl()
    assert all(path == "/" or path.startswith("/usage") for path in pages)
    assert {page.status for page in pages.values()} == {200}
    for path in ("/usage", "/usage.csv"):
        assert "shop" in user.get(path).text
        assert ("mill" in user.get(path).text) == sees_all
    assert bool(user.get("/usage", project="mill").values("data", "value")) == sees_all
    assert ("mill" in user.get("/usage.csv", project="mill").text) == sees_all
    assert {user.get(path).status for path in SECTIONS - {"/usage"}} == {403}


def test_a_member_is_told_that_nothing_is_for_them(visitor):
    member = visitor("member")
    assert "Your roles allow nothing here" in member.first.text
    for path in (
        *SECTIONS,
        "/usage.csv",
        "/plans/1",
        "/jobs/2",
        "/series/explain?resource=vm-1&meter=cpu",
    ):
        assert member.get(path).status == 403
