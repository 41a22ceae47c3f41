import pytest

from analytics.profile_sources.answer import Charge
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Selector
from tests.support.service.profile_sources import flags_of, source


@pytest.fixture
def read(tmp_path):
    def read(metrics):
        (tmp_path / "metrics.yml").write_text(f"metrics:\n  {metrics}\n")
        return source("cloudkitty", path=str(tmp_path / "metrics.yml")).fetch()

    return read


@pytest.mark.parametrize(
    ("extra", "calculation"),
    [
        ("", "hourly max * 1/1024"),
        ("aggregation_method: 95pct", "hourly 95pct * 1/1024"),
        ("aggregation_method: 'rate:sum'", "hourly rate:sum * 1/1024"),
        ("re_aggregation_method: 'rate:max'", "hourly change of max * 1/1024"),
    ],
)
def test_an_aggregation_method_gives_a_calculation(read, extra, calculation):
    answer = read(f"m: {{unit: MB, factor: 1/1024, extra_args: {{resource_type: t, {extra}}}}}")
    assert answer.charges == (Charge(Selector(("m",)), calculation, "MB"),)
    assert (flags_of(answer, "vm", "m"), answer.warnings) == ({"charged", "independent"}, ())


@pytest.mark.parametrize(
    ("rest", "obstacle"),
    [
        ("extra_args: {resource_type: t, custom_query: x}", "custom_query"),
        ("extra_args: {resource_type: t, force_granularity: 86400}", "force_granularity: 86400"),
        ("extra_args: {resource_type: t, re_aggregation_method: std}", "std of max"),
    ],
)
def test_what_no_calculation_does_has_no_quantity_and_keeps_every_sample(read, rest, obstacle):
    answer = read(f"cpu: {{unit: instance, {rest}}}")
    assert [each.calculation for each in answer.charges] == ["unsupported"]
    assert flags_of(answer, "vm") == {"charged", "raw_evidence", "independent"}
    assert answer.warnings[0].endswith(obstacle)


def test_rating_only_an_hours_first_bucket_is_told(read):
    answer = read("m: {unit: u, extra_args: {resource_type: t, force_granularity: 300}}")
    assert "only the first 300 s bucket of each hour" in answer.warnings[0]


def test_a_custom_query_charges_every_meter_that_it_reads(read):
    query = "(+ (metric METRIC_NAME max) (metric a.b max) (metric (c mean) (d mean)))"
    answer = read(f"m@#x: {{unit: u, extra_args: {{resource_type: t, custom_query: {query}}}}}")
    assert answer.profiles[0].selector.meter == ("m", "a.b", "c", "d")


def test_a_metric_may_be_rated_twice(read):
    rated = "{unit: %s, alt_name: %s, extra_args: {resource_type: t}}"
    answer = read(f"cpu: [{rated % ('s', 'time')}, {rated % ('vm', 'licence')}]")
    assert [each.unit for each in answer.charges] == ["s", "vm"]
    assert answer.profiles[1].name == "CloudKitty metric cpu (licence)"


def test_the_prometheus_collectors_names_are_mapped_back(read):
    answer = read(
        "ceilometer_image_size: {unit: B, extra_args: {aggregation_method: avg}}\n"
        "  container_memory: {unit: B}"
    )
    assert [each.calculation for each in answer.charges] == ["hourly mean"]
    assert "charged" in flags_of(answer, "image", "image.size")
    assert "container_memory is left out" in answer.warnings[0]


@pytest.mark.parametrize(
    ("metrics", "error"),
    [
        ("", "no metric is listed"),
        ("cpu:", r"yml:2: 'unit' is missing"),
        ("cpu: {unit: s, factor: 1/0}", "'factor' cannot be '1/0'"),
        ("cpu: {unit: s, extra_args: {aggregation_method: mean}}", "none of these"),
        ("image.size: {unit: B}", "'resource_type' is missing"),
    ],
)
def test_a_bad_file_is_an_error(read, metrics, error):
    with pytest.raises(TieredError, match=error):
        read(metrics)
