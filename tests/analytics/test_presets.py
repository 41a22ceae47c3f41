from dataclasses import replace

import pytest

from analytics.learning.presets import Basis, ToleranceRule, load_preset
from ceilometer_tiered.core import TieredError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "mine.yaml").write_text(text)
        return load_preset(str(tmp_path / "mine.yaml"))

    return load


def test_the_default_is_a_quarter_of_the_polls_and_a_tenth_of_the_fleets_level():
    settings = load_preset()
    assert (settings.name, settings.budget) == ("balanced", 0.25)
    assert settings.tolerances.rule_for("cpu") == ToleranceRule(Basis.FLEET, 0.1)


def test_bolder_presets_poll_less():
    assert load_preset("aggressive").budget < load_preset().budget < load_preset("Cautious").budget


def test_a_preset_changes_only_what_it_names(load):
    assert load("tiers: {most: 4}") == replace(load_preset(), name="mine", most_tiers=4)
    assert load("extends: cautious\nfloor: 900") == replace(
        load_preset("cautious"), name="mine", floor=900, longest_floor=900
    )


def test_the_first_glob_that_fits_a_meter_gives_its_tolerance(load):
    rules = load(
        "tolerance:\n  meters:\n    disk.a: {absolute: 1e3}\n    disk.*: {own: 0.2}"
    ).tolerances
    assert rules.rule_for("disk.a") == ToleranceRule(Basis.ABSOLUTE, 1000)
    assert rules.rule_for("disk.b") == ToleranceRule(Basis.OWN, 0.2)
    assert rules.rule_for("cpu") == load_preset().tolerances.default


def test_zero_is_a_setting_and_not_an_absence(load):
    assert load("storage: {deadband: 0}").deadband == 0


def test_a_zone_may_be_in_any_case(load):
    assert load("time_zone: europe/amsterdam").zone.key == "Europe/Amsterdam"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budget: 25", "from 0.001 to 1"),
        ("floor: 1h", "a whole number"),
        ("time_zone: Mars/Base", "not a time zone"),
        ("tolerance: {fleet: 10}", "from 0 to 1"),
        ("tolerance: {fleet: 0.1, own: 0.1}", "exactly one basis"),
        ("tolerance: {meters: {cpu: }}", "exactly one basis"),
        ("tiers: {slot: 1000}", "does not divide a day"),
        ("storage: {keepalive: 1}", "Change it to 'keep_alive'"),
        ("change_points: {cost: rbf}", "Use the pelt or binseg search"),
        ("extends: carefull", "'extends' cannot be"),
        ("format: 2", "Upgrade"),
    ],
)
def test_a_bad_setting_is_refused_at_its_line(load, text, message):
    with pytest.raises(TieredError, match=rf"mine\.yaml:2: .*{message}"):
        load(f"# Mine.\n{text}")


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(TieredError, match="Change it to 'aggressive'"):
        load_preset("agressive")


def test_the_keys_of_sending_on_change_are_still_accepted(load):
    old = "storage: {keep_alive: 60}\nwatch: {own_level: false}\nsampler: {drift_memory: 60}"
    assert load(old) == replace(load_preset(), name="mine")
