import pytest

from ceilometer_tiered.core import Facts, SeriesKey, TieredError
from ceilometer_tiered.files import load_rule_set

INSTANCE = "7d1c0a9e-5b3f-4c2e-8a6d-9f0b1c2e3a4d"
DISK = Facts(SeriesKey(f"{INSTANCE}-vda", "disk.read"), "0123", {"a.b": "gold", "name": "db[1]"})


@pytest.fixture
def rule_set(tmp_path):
    def rule_set(*profiles):
        """Each profile is in a file of its own."""
        paths = [tmp_path / f"{number}.yaml" for number in range(len(profiles))]
        for path, profile in zip(paths, profiles, strict=True):
            path.write_text(f"profiles:\n  - {{{profile}}}")
        return load_rule_set(profiles=paths)

    return rule_set


@pytest.mark.parametrize(
    ("match", "selected"),
    [
        ("meter: disk.read", True),
        ("meter: disk", False),
        ("meter: Disk.read", False),
        ("meter: [cpu, 'disk.*']", True),
        ("resource: '*-vd[ab]'", True),
        (f"resource: {INSTANCE}", True),
        (f"resource: {INSTANCE}-vdb", False),
        ("project: 0123", True),
        ("project: 123", False),
        ("metadata: {a.b: [silver, gold]}", True),
        ("metadata: {name: 'db[1]'}", True),
        ("metadata: {a.b: gold, name: web}", False),
        ("metadata: {absent: '*'}", False),
        ("meter: 'disk.*', project: '01??'", True),
        ("meter: 'disk.*', project: other", False),
    ],
)
def test_a_selector_needs_all_of_its_parts_and_any_of_their_globs(rule_set, match, selected):
    verdict = rule_set(f"match: {{{match}}}, critical: yes").judge(DISK)
    assert ("critical" in verdict.flags) == selected


def test_an_unknown_project_fits_no_glob(rule_set):
    assert rule_set("match: {project: '*'}, critical: yes").judge(Facts(DISK.key)).profiles == ()


@pytest.mark.parametrize(
    ("claims", "flags"),
    [
        ([], {"independent"}),
        (["charged: true"], {"charged", "independent"}),
        (["independent: false"], set()),
        (["independent: false", "independent: true"], {"independent"}),
        (["critical: true", "critical: false"], {"critical", "independent"}),
        (["critical: on, independent: off", "charged: yes"], {"critical", "charged"}),
    ],
)
def test_flags_combine_by_or_in_any_order(rule_set, claims, flags):
    profiles = [f"match: {{meter: '*'}}, {claim}" for claim in claims]
    assert rule_set(*profiles).judge(DISK).flags == flags
    assert rule_set(*reversed(profiles)).judge(DISK).flags == flags


def test_namesakes_are_told_apart(rule_set):
    both = rule_set("match: {meter: '*'}, charged: no", "match: {project: '*'}, critical: yes")
    assert both.judge(DISK).profiles == ("profile 1", "profile 1 (2)")


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("match: {meter: cpu}", "sets no flag"),
        ("critical: yes", "selects nothing"),
        ("match: {meter: []}, critical: yes", "'meter' is empty"),
        ("match: {meter: cpu, metadata: }, critical: yes", "'metadata' is empty"),
        ("match: {meter: 'cpu, memory'}, critical: yes", "Write a list"),
        ("match: {metadata: {a: {b: c}}}, critical: yes", "Join nested keys with dots"),
        ("match: {project_id: p}, critical: yes", "Change it to 'project'"),
        ("match: {meter: cpu}, critical: maybe", "Write true or false"),
    ],
)
def test_a_profile_that_cannot_mean_what_was_intended_is_refused(rule_set, profile, message):
    with pytest.raises(TieredError, match=message):
        rule_set(profile)
