"""The API behind the real Keystone, and called by Aodh's real notifiers."""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest
import requests
from aodh.notifier import rest, trust
from aodh.service import prepare_service
from keystoneauth1.identity import v3
from keystoneauth1.session import Session
from oslo_utils import netutils

from analytics.api.handlers import ENDPOINTS
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program

TIERCTL = python_program("tierctl", "ceilometer-tiered")


@pytest.fixture(scope="module")
def api(servers, keystone, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("api"), free_port()
    (folder / "policy.yaml").write_text('"tiers:read": "rule:reader or role:api-auditor"\n')
    secrets = {"webhook_secret": "for-aodh", "metrics_secret": "for-prometheus"}
    sections = {
        "api": {"auth": "keystone", "port": port, **secrets},
        "keystone_authtoken": {"www_authenticate_uri": keystone.url, **keystone.admin_credentials},
        "learning": {"interval": 0},
    }
    write_ini(folder / "tiered.conf", sections)
    command = [TIERCTL, "--debug", "serve", "--config-file", "tiered.conf"]
    server = servers.supervisor.start("tiered-api", command, folder)
    url = f"http://{LOOPBACK}:{port}"
    server.wait_until_ready(lambda: answers(f"{url}/healthcheck"))
    yield SimpleNamespace(url=url, log=server.log)
    server.stop()


def allowed(api, headers, refusal=403):
    """The guarded endpoints that let this caller in. None of the requests is valid."""
    return {
        (each.method, each.path)
        for each in ENDPOINTS
        if each.rule
        and requests.request(
            each.method, f"{api.url}{each.path}?unknown=1", headers=headers, timeout=60
        ).status_code
        != refusal
    }


def token_of(keystone, name, role, scope, **login):
    user = keystone.create_user(name)
    [found] = keystone.session.get(f"{keystone.url}/roles?name={role}").json()["roles"]
    keystone.session.put(f"{keystone.url}/{scope}/users/{user}/roles/{found['id']}")
    password = keystone.admin_credentials["password"]
    auth = v3.Password(keystone.url, user_id=user, password=password, **login)
    return Session(auth=auth).get_auth_headers()


def test_each_role_may_do_just_what_the_policy_says(api, keystone):
    guarded = {(each.method, each.path) for each in ENDPOINTS if each.rule}
    project = keystone.create_project("api-tenant")
    keystone.create_role("api-auditor")

    def in_project(role):
        return token_of(keystone, f"api-as-{role}", role, f"projects/{project}", project_id=project)

    reader = token_of(keystone, "api-system", "reader", "system", system_scope="all")
    domain_admin = token_of(keystone, "api-domain", "admin", "domains/default", domain_id="default")
    assert allowed(api, keystone.session.get_auth_headers()) == guarded
    assert allowed(api, reader) == {each for each in guarded if each[0] == "GET"}
    assert allowed(api, in_project("api-auditor")) == {("GET", "/v1/tiers")}
    own_usage = {("GET", "/v1/usage"), ("GET", "/v1/usage/evidence")}
    assert allowed(api, in_project("member") | {"X-Roles": "admin"}) == own_usage
    keystone.create_role("billing")
    usage = {each for each in guarded if each[1].startswith("/v1/usage")}
    assert allowed(api, in_project("billing")) == usage
    assert allowed(api, domain_admin) == set()


def test_a_secret_opens_its_own_endpoint_and_nothing_opens_without_one(api):
    scraper = {"Authorization": requests.auth._basic_auth_str("any", "for-prometheus")}
    assert allowed(api, scraper, refusal=401) == {("GET", "/metrics")}
    assert allowed(api, {"X-Identity-Status": "Confirmed", "X-Roles": "admin"}, 401) == set()
    expired = requests.get(f"{api.url}/v1/status", headers={"X-Auth-Token": "old"}, timeout=60)
    assert expired.json()["error"]["cause"] == "the request has no valid token"


def test_aodh_opens_incidents_by_trust_and_by_secret(api, keystone, tmp_path):
    write_ini(tmp_path / "aodh.conf", {"service_credentials": keystone.admin_credentials})
    conf = prepare_service([], [str(tmp_path / "aodh.conf")])
    admin = keystone.session.get_user_id()
    terms = {
        "trustor_user_id": admin,
        "trustee_user_id": admin,
        "project_id": keystone.session.get_project_id(),
        "impersonation": True,
        "roles": [{"name": "admin"}],
    }
    made = keystone.session.post(f"{keystone.url}/OS-TRUST/trusts", json={"trust": terms}).json()
    hook = f"{api.url.removeprefix('http://')}/v1/incidents/aodh?resource="
    for notifier, action in (
        (trust.TrustRestAlarmNotifier, f"trust+http://{made['trust']['id']}:delete@{hook}trusted"),
        (rest.RestAlarmNotifier, f"http://aodh:for-aodh@{hook}told"),
        (rest.RestAlarmNotifier, f"http://{hook}anonymous"),
    ):
        notifier(conf).notify(
            netutils.urlsplit(action), "0b1c", "hot", "low", "ok", "alarm", "", {}
        )
    login = {f"OS_{name.upper()}": value for name, value in keystone.admin_credentials.items()}
    listing = subprocess.check_output(
        [TIERCTL, "override", "list", "--url", api.url, "-f", "json"], env=os.environ | login
    )
    assert [(each["match"]["resource"], each["created_by"]) for each in json.loads(listing)] == [
        (["trusted"], "admin"),
        (["told"], "webhook_secret"),
    ]
    assert "for-aodh" not in api.log()
