import gzip
from fractions import Fraction

import pytest
from werkzeug import Response

from analytics.profile_sources import rest as rest_source
from analytics.profile_sources.answer import Charge, Correlation
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Selector
from tests.support.service.profile_sources import flags_of, source


def correlate(fake, reply, **options):
    fake.routes["/c"] = reply
    return source("correlation", url=f"{fake.url}/c?key=secret", **options).fetch()


def pair(leader, follower, **more):
    return {"leader": leader, "follower": follower, **more}


def test_a_class_names_a_calculation_or_is_one(fake):
    traffic = {"match": {"meter": "net.*"}, "calculation": "increase", "unit": "MB", "factor": 1e-6}
    licence = {"match": {"meter": ["vcpus"], "project": "p"}, "raw_evidence": True}
    fake.routes["/gold"] = {"name": "gold", "charges": [traffic, licence], "later": 1}
    answer = source("usage_classes", urls=[f"{fake.url}/gold"]).fetch()
    assert answer.charges == (
        Charge(Selector(("net.*",)), "increase", "MB", Fraction("1e-6")),
        Charge(Selector(("vcpus",), project=("p",)), f"{fake.url}/gold"),
    )
    assert flags_of(answer, "vm", "net.out") == {"charged", "independent"}
    assert flags_of(answer, "vm", "vcpus", "p") == {"charged", "raw_evidence", "independent"}


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (503, "HTTP 503"),
        ({"name": "b"}, "at charges: a list is missing"),
        ({"name": "b", "charges": [{"match": {"metre": "cpu"}}]}, "at charges/0/match: unknown"),
        ({"name": "b", "charges": [{"match": {"meter": "a"}, "calculation": "men"}]}, "'mean'"),
    ],
)
def test_one_bad_class_fails_the_whole_answer(fake, reply, error):
    fake.routes = {"/a": {"name": "a", "charges": []}, "/b": reply}
    with pytest.raises(TieredError, match=error):
        source("usage_classes", urls=[f"{fake.url}/a", f"{fake.url}/b"]).fetch()


def test_followers_on_every_page_are_not_independent(fake):
    pages = {
        None: {"correlations": [pair("bytes", "packets")], "next": "2"},
        "2": {"correlations": [pair("a", "b", resources=["vm*"]), pair("c", "d", resources=[])]},
    }
    answer = correlate(fake, lambda request: pages[request.args.get("marker")])
    assert answer.correlations == (
        Correlation("bytes", "packets", Selector()),
        Correlation("a", "b", Selector(resource=("vm[*]",))),
    )
    series = [("vm1", "packets"), ("vm*", "b"), ("vm1", "bytes"), ("vm1", "b"), ("vm1", "d")]
    independent = ["independent" in flags_of(answer, *each) for each in series]
    assert independent == [False, False, True, True, True]


def test_a_circle_of_followers_keeps_a_leader(fake):
    apart = [pair("x", "y", resources=["1"]), pair("y", "x", resources=["2"])]
    circle = [pair("a", "b"), pair("b", "c"), pair("c", "a", resources=["1"]), pair("d", "d")]
    answer = correlate(fake, {"correlations": apart + circle})
    assert [each.follower for each in answer.correlations] == ["y", "x", "b", "c"]
    assert len(answer.warnings) == 2


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ({"error": "busy"}, "a list is missing"),
        ({"correlations": [], "next": "same"}, "never end"),
        ({"format": 2}, "newer"),
        (Response("<html>"), "not JSON"),
        (Response("[" * 100_000), "not JSON"),
        (Response(b"not gzip", headers={"Content-Encoding": "gzip"}), "cannot be reached"),
        (Response(gzip.compress(b" " * (2 << 20)), headers={"Content-Encoding": "gzip"}), "1 MiB"),
        (Response(status=302, headers={"Location": "/elsewhere"}), "HTTP 302"),
    ],
)
def test_a_bad_reply_is_an_error_that_keeps_the_query_secret(fake, reply, error, monkeypatch):
    monkeypatch.setattr(rest_source, "_MOST_MIB", 1)
    with pytest.raises(TieredError, match=error) as raised:
        correlate(fake, reply)
    assert "secret" not in str(raised.value)
    assert {request.path for request in fake.requests} == {"/c"}


def test_only_the_configured_token_goes_to_a_url(fake):
    correlate(fake, {"correlations": []}, session=fake.session, token="own")
    [request] = fake.requests
    assert request.headers["Authorization"] == "Bearer own"
    assert "X-Auth-Token" not in request.headers


@pytest.mark.parametrize("start", ["ftp://", "http://user:secret@", ""])
def test_only_plain_http_urls_are_asked(fake, start):
    with pytest.raises(TieredError, match="not plain HTTP"):
        source("correlation", url=fake.url.replace("http://", start)).fetch()
    assert not fake.requests
