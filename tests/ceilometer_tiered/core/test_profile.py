import pytest

from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.series import Facts, SeriesKey
from ceilometer_tiered._files.loaders import load_rulebook

INSTANCE = "7d1c0a9e-5b3f-4c2e-8a6d-9f0b1c2e3a4d"
DISK = Facts(SeriesKey(f"{INSTANCE}-vda", "disk.read"), "0123", {"a.b": "gold", "name": "db[1]"})


@pytest.fixture
def rulebook(tmp_path):
    def rulebook(*profiles):
        """Each profile is in a file of its own."""
        paths = [tmp_path / f"{number}.yaml" for number in range(len(profiles))]
        for path, profile in zip(paths, profiles, strict=True):
            path.write_text(f"profiles:\n  - {{{profile}}}")
        return load_rulebook(profiles=paths)

    return rulebook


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
def test_a_selector_needs_all_of_its_parts_and_any_of_their_globs(rulebook, match, selected):
    verdict = rulebook(f"match: {{{match}}}, critical: yes").judge(DISK)
    assert ("critical" in verdict.flags) == selected


def test_an_unknown_project_fits_no_glob(rulebook):
    assert rulebook("match: {project: '*'}, critical: yes").judge(Facts(DISK.key)).profiles == ()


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
def test_flags_combine_by_or_in_any_order(rulebook, claims, flags):
    profiles = [f"match: {{meter: '*'}}, {claim}" for claim in claims]
    assert rulebook(*profiles).judge(DISK).flags == flags
    assert rulebook(*reversed(profiles)).judge(DISK).flags == flags


def test_namesakes_are_told_apart(rulebook):
    both = rulebook("match: {meter: '*'}, charged: no", "match: {project: '*'}, critical: yes")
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
def test_a_profile_that_cannot_mean_what_was_intended_is_refused(rulebook, profile, message):
    with pytest.raises(TieredError, match=message):
        rulebook(profile)
