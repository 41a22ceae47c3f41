"""Every reply against the OpenAPI document, from a service that has some of everything."""

import copy
from types import NoneType, SimpleNamespace

import jsonschema
import pytest

from analytics.api.handlers import ENDPOINTS
from analytics.store.tables import hash_of
from analytics.usage.ledger.intake import MARKER
from tests.release import internals, questions
from tests.support.release import pinned  # noqa: F401
from tests.support.service.api import small_plan
from tests.support.service.running import Host, report
from tests.support.service.usage import FEBRUARY, sample

IN_PATH = {"plan": "1", "id": "2", "month": "2024-01"}
QUERIES = {
    "explain_series": "resource=db-é&meter=cpu",
    "list_usage": "begin=2024-02&groupby=project,user,resource,flavor",
    "list_evidence": "resource_id=vol-é&meter=volume.size&begin=2024-01",
    "take_alarm": "resource=web-1",
    "forget_agent": "name=node-1/tiered.compute",
}
CORRECTED = {"resource_id": "vol-é", "reason": "a test"}
ENTRY = CORRECTED | {"month": "2024-01", "project_id": "lab", "meter": "volume.size"}
ENTRY |= {"quantity": "1", "unit": "B"}
UNOWNED = {"resource_id": "unowned", "meter": "volume.size"}
BODIES = {
    "pin": {"meter": ["cpu"], "resource": ["web-1"], "project": ["shop"], "interval": 600},
    "open_incident": {"resources": ["web-1"]},
    "take_alarm": {"alarm_id": "0b1c", "current": "alarm"},
    "reclassify": {"meter": ["none"]},
    "close_month": {"force": True},
    "set_mode": {"mode": "shadow", "hosts": ["node-*"], "groups": ["none"]},
    "void_sample": CORRECTED | {"meter": "volume.size", "time": "2024-01-31T20:00:00Z"},
    "end_resource": CORRECTED | {"time": "2024-02-01"},
    "enter_credit": ENTRY,
    "enter_debit": ENTRY,
    "accept_mark": CORRECTED | UNOWNED | {"month": "2024-02", "mark": "no_project"},
    "dismiss_set_aside": {"set_aside": hash_of('"not a sample"'), "reason": "a test"},
    "undo_correction": {"correction": 1, "reason": "a test"},
    "rate_usage": {"begin": "2024-01-02", "end": "2024-01-02T01:00", "meter": "volume.size"},
    "rework_month": {"month": "2024-02", "reason": "a test"},
}


@pytest.fixture
def full(pinned):  # noqa: F811
    with questions.serving(internals, questions.load_sqlite()) as api:
        site = SimpleNamespace(service=api.internals.service, now=questions.NOW)
        report(site, (host := Host(site, "node-9", owners={"db-é": "db"})).poll())
        host.sync()
        unowned = sample(FEBRUARY, 1, "volume.size", "unowned", None)
        api.internals.service.usage.charges.intake().take(
            [
                {"payload": [unowned, "not a sample"]},
                {"event_type": MARKER, "payload": questions.NOW},
            ]
        )
        api.internals.fold()
        yield api.client


def closed(schema):
    """Clients must allow for new keys, but here each has to be documented."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    rest = {"additionalProperties": False} if "properties" in schema else {}
    return rest | {key: closed(value) for key, value in schema.items()}


def reply_and_schema(client, endpoint, **in_path):
    own = {"month": "2024-02"} if endpoint.name == "list_marks" else {}
    path = endpoint.path.format_map(IN_PATH | own | in_path)
    body = BODIES.get(endpoint.name, {}) if endpoint.method == "POST" else None
    query = QUERIES.get(endpoint.name)
    reply = client.open(path, method=endpoint.method, query_string=query, json=body)
    document = client.get("/v1/openapi.json").json
    responses = document["paths"][endpoint.path][endpoint.method.lower()]["responses"]
    response = responses.get(str(reply.status_code), responses["default"])
    if "content" not in response:
        return reply, {"const": ""}
    schema = response["content"][reply.mimetype]["schema"] | {"components": document["components"]}
    return reply, closed(schema)


def check(client, endpoint, **in_path):
    reply, schema = reply_and_schema(client, endpoint, **in_path)
    content = reply.json if reply.is_json else reply.text
    jsonschema.Draft202012Validator(schema).validate(content)
    return reply.status_code, content


def endpoints(*methods):
    return [each for each in ENDPOINTS if each.method in methods]


def test_every_get_answers_as_documented(full):
    full.post("/v1/overrides", json=BODIES["pin"])
    full.post("/v1/usage/corrections/end", json=BODIES["end_resource"])
    for endpoint in endpoints("GET"):
        status, content = check(full, endpoint)
        assert status == 200, endpoint.name
        assert "limit" not in endpoint.parameters or content["items"], endpoint.name


def test_every_change_answers_as_documented(full):
    pin = full.post("/v1/overrides", json=BODIES["pin"]).json["id"]
    # A closed month cannot be reworked.
    for endpoint in sorted(endpoints("POST", "DELETE"), key=lambda e: e.name == "close_month"):
        if endpoint.name == "cancel_job":
            continue  # This service has no unfinished job.
        status, _ = check(full, endpoint, id=pin, month="2024-02")
        assert status == endpoint.status, endpoint.name


def test_a_cancelled_job_is_shown_as_documented(api):
    [cancel_job] = [each for each in ENDPOINTS if each.name == "cancel_job"]
    job = api.post("/v1/jobs/reclassify", json={}).json
    assert check(api, cancel_job, id=job["id"])[1]["state"] == "cancelled"
    assert check(api, cancel_job, id=job["id"])[0] == 409


def test_every_kind_of_job_is_shown_as_documented(full):
    [show_job] = [each for each in ENDPOINTS if each.name == "show_job"]
    full.post("/v1/jobs/reclassify", json=BODIES["reclassify"])
    jobs = [check(full, show_job, id=job["id"])[1] for job in full.get("/v1/jobs").json["items"]]
    assert {(job["kind"], job["state"]) for job in jobs} == {
        ("sync", "done"),
        ("reclassify", "done"),
        ("reclassify", "failed"),
    }


def test_a_new_service_answers_and_refuses_as_documented(api, site):
    assert {check(api, each)[0] for each in endpoints("GET")} == {200, 404}
    site.apply(small_plan())
    site.told("vm")
    assert {check(api, each, id=1)[0] for each in endpoints("GET")} == {200, 404}


def test_every_schema_is_one_and_only_a_deletion_has_none(api):
    for endpoint in ENDPOINTS:
        assert (endpoint.reply is NoneType) == (endpoint.status == 204), endpoint.name
    for schema in api.get("/v1/openapi.json").json["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_a_reply_with_a_key_renamed_fails_its_schema(full):
    [show_status] = [each for each in ENDPOINTS if each.name == "show_status"]
    reply, schema = reply_and_schema(full, show_status)
    changed = copy.deepcopy(reply.json)
    changed["saved"]["renamed"] = changed["saved"].pop("bytes")
    assert not jsonschema.Draft202012Validator(schema).is_valid(changed)
