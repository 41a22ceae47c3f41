import pytest
from werkzeug import Response

from ceilometer_tiered.core import TieredError
from tests.support.service.profile_sources import flags_of, page_of, source

VM = "0b1c0a9e-5b3f-4c2e-8a6d-9f0b1c2e3a4d"


def server(server_id, project="p", day=1, metadata=None):
    metadata = {"tiered:critical": "true"} if metadata is None else metadata
    created = f"2026-01-0{day}T00:00:00Z"
    return {"id": server_id, "tenant_id": project, "created": created, "metadata": metadata}


def nova(fake, servers, **options):
    def listing(request):
        assert request.args["all_tenants"] == "1"
        return {"servers": page_of(servers, "id", request)}

    fake.routes["/servers/detail"] = listing
    return source("metadata", fake.session, **options)


def marked(answer):
    return [profile.selector.resource[0] for profile in answer.profiles]


def test_a_mark_on_any_page_protects_an_instance_and_its_disks(fake):
    plain = [server(name, metadata={"role": "db"}) for name in "abc"]
    answer = nova(fake, [*plain, server(VM, metadata={"Tiered:Critical": " Yes"})]).fetch()
    assert (marked(answer), answer.warnings) == ([VM], ())
    assert "critical" in flags_of(answer, f"{VM}-vda", "disk.device.usage")


def test_a_tenant_can_only_add_protection(fake):
    marks = {"tiered:critical": "false", "tiered:independent": "false", "tiered:charged": "true"}
    answer = nova(fake, [server("a", metadata=marks)]).fetch()
    assert answer.profiles == ()
    assert answer.warnings == (
        "tiered:independent=false on instance a is ignored; write tiered:critical=true",
        "tiered:charged=true on instance a is ignored; write tiered:critical=true",
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_quota_goes_to_the_oldest_instances_whatever_their_order(fake, order):
    servers = [server("a", day=3), server("b", day=2), server("c", day=1), server("d", day=2)]
    servers += [server(name, "admin") for name in "xyz"]
    answer = nova(fake, servers[::order], quota=2, exempt_projects=["admin"]).fetch()
    assert marked(answer) == ["x", "y", "z", "c", "b"]
    assert answer.warnings == (
        "project p marks 4 instances, over its quota of 2; not protected: a, d",
    )


def test_an_instance_that_leaves_the_listing_keeps_its_mark_until_nova_says_it_is_gone(fake):
    servers = [server("a")]
    marks = nova(fake, servers)
    assert marked(marks.fetch()) == ["a"]
    servers.clear()
    fake.routes["/servers/a"] = 500
    with pytest.raises(TieredError, match="Nova answered with HTTP 500"):
        marks.fetch()
    fake.routes["/servers/a"] = 404
    assert marked(marks.fetch()) == []


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ({"servers": [server("a")]}, "never end"),
        ({"servers": [{"id": "a", "status": "UNKNOWN"}]}, "every cell is up"),
        (Response(status=302, headers={"Location": "/elsewhere"}), "HTTP 302"),
    ],
)
def test_a_bad_listing_is_an_error_and_the_token_follows_no_redirect(fake, reply, error):
    fake.routes["/servers/detail"] = reply
    with pytest.raises(TieredError, match=error):
        source("metadata", fake.session).fetch()
    assert {request.path for request in fake.requests} == {"/servers/detail"}


def test_an_unknown_flag_in_the_options_is_refused(fake):
    with pytest.raises(TieredError, match="'critical' if that is what you meant"):
        nova(fake, [], flags=["critcal"]).fetch()
