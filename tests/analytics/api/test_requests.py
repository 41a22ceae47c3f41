"""What every endpoint shares: guards, validation, paging and errors."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.api.handlers import ENDPOINTS
from analytics.api.permissions import Permission
from tests.support.service.api import site_with_api, small_plan


def refusal(response):
    error = response.json["error"]
    assert error["status"] == response.status_code
    assert error["remedy"]
    return response.status_code, error["cause"]


@pytest.mark.parametrize(
    "request_",
    [
        {"environ_base": {"REMOTE_ADDR": "192.0.2.7"}},
        {"headers": {"X-Forwarded-For": "192.0.2.7"}},
        {"headers": {"Host": "shop.example:8047"}},
        {"headers": {"Host": "127.0.0.1.example"}},
    ],
)
def test_without_authentication_only_this_host_is_served(api, request_):
    assert refusal(api.post("/v1/plans/suspend", json={}, **request_))[0] == 403
    assert api.get("/v1/status").json["suspended"] is False


@pytest.mark.parametrize("host", ["localhost:8047", "127.0.0.1", "[::1]:8047"])
def test_every_name_of_loopback_is_served(api, host):
    assert api.get("/healthcheck", headers={"Host": host}).json == {"healthy": True}


@pytest.mark.parametrize("kind", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_a_post_that_a_web_page_could_send_is_refused(api, kind):
    response = api.post("/v1/plans/suspend", data="{}", content_type=kind)
    assert refusal(response) == (415, "a POST must be JSON")
    assert api.get("/v1/status").json["suspended"] is False


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v2", 404, "there is no such path"),
        ("/v1/plans/7", 404, "there is no plan 7"),
        ("/v1/plans/active", 404, "no plan is active"),
        ("/v1/incidents", 405, "does not take that method"),
        ("/v1/plans/2147483648", 400, "'plan' is not valid"),
        ("/v1/plans/latest", 400, "'plan' is not valid"),
        ("/v1/jobs/0", 400, "0 is less than the minimum of 1"),
        ("/v1/jobs?limit=1001", 400, "greater than the maximum of 1000"),
        ("/v1/jobs?offset=-1", 400, "less than the minimum of 0"),
        ("/v1/jobs?limit=1&limit=2", 400, "'limit' is given more than once"),
        ("/v1/jobs?lmit=1", 400, "unknown key 'lmit'"),
        ("/v1/jobs?state=odd", 400, "'odd' is not one of"),
        ("/v1/jobs?kind=a%00b", 400, "holds a NUL"),
        ("/v1/jobs?kind=%ff", 400, "not UTF-8"),
        ("/v1/series/explain?resource=vm", 400, "'meter' is a required property"),
    ],
)
def test_a_bad_request_is_told_its_cause(api, path, status, cause):
    found, message = refusal(api.get(path))
    assert found == status
    assert cause in message


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "not valid JSON"),
        ("[" * 100_000, 400, "not valid JSON"),
        (" " * (2 << 20), 413, "larger than 1 MiB"),
        ("[]", 400, "not of type 'object'"),
        ('{"resources": []}', 400, "'resources' is not valid"),
        ('{"resources": ["\\ud800"]}', 400, "lone surrogate"),
        ('{"resources": ["vm"], "duration": 60.0}', 400, "not of type 'integer'"),
        ('{"resources": ["vm"], "duration": true}', 400, "not of type 'integer'"),
        ('{"resources": ["vm"], "duration": 1000000000000}', 400, "greater than the maximum"),
        ('{"resources": ["vm"], "by": "another"}', 400, "unknown key 'by'"),
    ],
    ids=range(10),
)
def test_a_bad_body_changes_nothing(api, body, status, cause):
    found, message = refusal(api.post("/v1/incidents", data=body, content_type="application/json"))
    assert found == status
    assert cause in message
    assert api.get("/v1/overrides").json["total"] == 0


def test_no_body_makes_the_service_fail(tmp_path):
    site = site_with_api(tmp_path)
    site.apply(small_plan())
    api = site.app.test_client()
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
    values = scalars | st.lists(st.text(max_size=4), max_size=2)

    @settings(max_examples=150)
    @given(st.sampled_from([each for each in ENDPOINTS if each.body["properties"]]), st.data())
    def check(endpoint, data):
        keys = st.sampled_from(sorted(endpoint.body["properties"]))
        body = data.draw(st.dictionaries(keys, values, max_size=2))
        query = dict.fromkeys(endpoint.required, "vm")
        assert api.post(endpoint.path, json=body, query_string=query).status_code < 500

    check()


def test_a_fault_of_the_service_is_logged_and_not_shown(api, site, monkeypatch, caplog):
    monkeypatch.setattr(site.service.jobs, "show", lambda _: {}["a private detail"])
    assert refusal(api.get("/v1/jobs/1")) == (500, "the service failed unexpectedly")
    assert "a private detail" in caplog.text


def test_a_database_that_is_not_current_is_unhealthy(api, site):
    with site.service.context.database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM alembic_version")
    assert refusal(api.get("/healthcheck")) == (
        503,
        "the database is not up to date",
    )


def test_a_page_has_its_total(api, site):
    for _ in range(3):
        site.store(small_plan())
    page = api.get("/v1/plans?limit=1&offset=1").json
    assert [plan["id"] for plan in page.pop("items")] == [2]
    assert page == {"total": 3, "limit": 1, "offset": 1}


def test_the_openapi_document_has_just_the_routes(api, site):
    documented = {
        (method.upper(), path)
        for path, operations in api.get("/v1/openapi.json").json["paths"].items()
        for method in operations
    }
    assert documented == {
        (method, re.sub(r"<(\w+)>", r"{\1}", rule.rule))
        for rule in site.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD"}
    }


def test_only_the_health_check_and_the_description_are_open_to_all():
    assert sorted(each.path for each in ENDPOINTS if not each.rule) == [
        "/healthcheck",
        "/v1/openapi.json",
    ]
    assert {each.rule for each in ENDPOINTS} == {None, *Permission}
    for each in ENDPOINTS:
        assert each.rule is None or each.rule.endswith(":read") == (each.method == "GET")
