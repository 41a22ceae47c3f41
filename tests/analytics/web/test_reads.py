"""The service's reads that the console relies on."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.service.plans.plans import describe_diff
from analytics.service.results import Paging
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.plan import Assignment
from ceilometer_tiered.core.policy import Sampling, Storage
from tests.support.plans import assign, make_plan

ASSIGNMENTS = st.just(assign(None)) | st.builds(
    Assignment,
    st.just(Kind.GAUGE),
    st.just(Sampling.TIERED),
    st.sampled_from([None, "quiet", "nightly"]),
    st.sampled_from([1.0, 2.0]),
    st.sampled_from(Storage),
)
KEYS = st.builds(SeriesKey, st.sampled_from(["vm", "VM", "é"]), st.sampled_from("ab"))
PLANS = st.builds(make_plan, st.dictionaries(KEYS, ASSIGNMENTS), floor=st.sampled_from([900, 3600]))


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(old=PLANS, new=PLANS)
def test_stored_plans_differ_just_as_the_plans_themselves_do(site, old, new):
    ids = {"from": site.store(old), "to": site.store(new)}
    assert site.service.plans.diff(ids["to"], ids["from"]) == ids | describe_diff(old, new)
    assert site.service.plans.diff(ids["to"]) == ids | {"from": None} | describe_diff(None, new)


def test_words_are_found_literally_in_ids_and_names_only(site):
    names = {"a": "Prod-DB.1", "b": 'say "100%"\\é', "c": "nul\0 half", "d_": ""}
    facts = {
        SeriesKey(each, "m"): Facts(SeriesKey(each, "m"), "p1", {"display_name": name, "z": "zone"})
        for each, name in names.items()
    }
    site.apply(make_plan(dict.fromkeys(facts, assign())), facts=facts)

    def found(*words):
        return [s["resource_id"] for s in site.service.series.search(Paging(), 1, words).items]

    assert found("db.1") == found("P1", "prod") == ["a"]
    assert found("%") == found('"\\É') == found('0%"') == ["b"]
    assert found("half") == ["c"]
    assert found("_") == found("D_") == ["d_"]
    assert found("zone") == found("display") == found("pr.d") == found("(") == []


def test_a_name_with_half_a_character_is_found(site):
    key = SeriesKey("vm", "m")
    facts = {key: Facts(key, "p1", {"display_name": "half\ud83d"})}
    plan = site.apply(make_plan({key: assign()}), facts=facts)
    assert site.service.series.search(Paging(), plan, ["half"]).total == 1


def test_a_search_is_filtered_exactly_and_paged_in_order(site):
    keys = [SeriesKey(name, "m") for name in ("vm-c", "VM-b", "vm-a", "vm-\U0001f600")]
    facts = {key: Facts(key, project) for key, project in zip(keys, "ppPp", strict=True)}
    tiers = (assign(each, flags=("independent",)) for each in ("quiet", "quiet", "quiet", None))
    plan = site.apply(make_plan(dict(zip(keys, tiers, strict=True))), facts=facts)

    def found(limit=10, offset=0, words=("vm",), **filters):
        page = site.service.series.search(Paging(limit, offset), plan, words, **filters)
        return [each["resource_id"] for each in page.items], page.total

    assert found(2, 1) == (["VM-b", "vm-c"], 4)
    assert found(project="p", tier="quiet") == (["VM-b", "vm-c"], 2)
    assert found(untiered=True) == found(words=["\U0001f600"]) == (["vm-\U0001f600"], 1)
    assert found(offset=9) == ([], 4)
