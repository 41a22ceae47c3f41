import os
from pathlib import Path

import pytest

from ceilometer_tiered.cli import main
from ceilometer_tiered.files import SHIPPED

PROFILE = "profiles:\n  - match: {meter: cpu}\n    critical: true\n"
ROW = "  - {sampling: tiered, storage: aggregated}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(28))


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def check(files):
        for name, text in files.items():
            Path(name).write_text(text, encoding="utf-8")
        return main(["check", *files]), *capsys.readouterr()

    return check


def test_every_shipped_file_passes(capsys):
    files = sorted(map(str, SHIPPED.rglob("*.yaml")))
    assert main(["check", *files]) == 0
    assert capsys.readouterr().out.count(": ok, ") == len(files) >= 5


@pytest.mark.parametrize(
    ("name", "text", "summary"),
    [
        ("f.yaml", PROFILE, "1 profile"),
        ("f.yml", "policies:\n" + ROW, "1 policy row"),
        ("f", "budget: 0.5", "a preset with a budget of 0.5"),
        ("f", '{"format": 1, "tick": 60}', "a plan of 0 series in 0 tiers"),
        ("f.json", '{"profiles": [{"match": {"meter": "a"}, "charged": true}]}', "1 profile"),
        ("f.json", '{"tiers": {"most": 4}}', "a preset with a budget of 0.25"),
    ],
)
def test_a_file_is_known_by_what_it_holds(check, name, text, summary):
    assert check({name: text}) == (0, f"{name}: ok, {summary}\n", "")


@pytest.mark.parametrize(
    ("name", "text", "line", "cause", "remedy"),
    [
        ("f.yaml", PROFILE.replace("critical", "critcal"), 3, "unknown key", "to 'critical'"),
        ("f.yaml", PROFILE + "    critical: no\n", 4, "'critical' is given twice", "Keep one"),
        ("f.yaml", PROFILE.replace("cpu", "*"), 2, "not valid YAML", "quote any text"),
        ("f.yaml", PROFILE.replace(": t", ":\xa0t") + "    a: b", 3, "holds a no-break", "plain"),
        ("f.yaml", "policies:\n" + ROW * 2, 3, "this row can never apply", "Move it"),
        ("f.yaml", "policies:\n  - storage: aggregated", 2, "'sampling' is missing", "tiered"),
        ("f.yaml", "# new\nformat: 2\nnovel: 1", 2, "format 2 is newer", "Upgrade"),
        ("f.yaml", "budget: 1\n---\nbudget: 1", 3, "a second YAML document", "Merge"),
        ("f.yaml", "# nothing\n", 1, "there is nothing", "Add"),
        ("f.yaml", "a: &a [*a]", 1, "expands to too many", "aliases"),
        ("f.yaml", BOMB, 16, "expands to too many", "aliases"),
        ("f.json", '{"novel": 1,\n"format": 2}', 2, "format 2 is newer", "Upgrade"),
        ("f.json", '{"format": 1,\n"tick": 0}', 2, "'tick' cannot be 0", "from 1 to 604800"),
        ("f.json", '{"format": 1, "tick": 1,\n"novel": 1}', 2, "unknown key 'novel'", "Use one"),
        ("f.json", '{"series": [\n{"a": 1, "a": 2}]}', 2, "'a' is given twice", "Keep one"),
        ("f.json", '{"format": 1,\n"tick"', 2, "not valid JSON", "Mend"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_fault_is_named_with_its_file_line_and_remedy(check, name, text, line, cause, remedy):
    status, out, err = check({name: text})
    assert (status, out) == (1, "")
    assert err.startswith(f"error: {name}:{line}: {cause}")
    assert remedy in err


def test_one_bad_file_fails_the_run_but_the_rest_are_checked(check):
    status, out, _ = check({"bad.yaml": "budget: 2", "good.yaml": PROFILE})
    assert (status, out) == (1, "good.yaml: ok, 1 profile\n")


def test_profiles_may_use_the_flags_of_the_policies_given_with_them(check):
    profiles = {"profiles.yaml": PROFILE.replace("critical", "audited")}
    assert check(profiles)[0] == 1
    assert check(profiles | {"policies.yaml": "flags: [audited]\npolicies:\n" + ROW})[0] == 0


def test_an_expired_plan_passes_with_a_warning(check):
    status, _, err = check({"p.json": '{"format": 1, "tick": 60, "expires": "2001-01-01"}'})
    assert status == 0
    assert err == "warning: p.json: expired at 2001-01-01T00:00:00Z. Learn a new plan.\n"


def test_a_pipe_is_refused(tmp_path, capsys):
    os.mkfifo(tmp_path / "pipe")
    assert main(["check", str(tmp_path / "pipe")]) == 1
    assert "is a pipe" in capsys.readouterr().err


def test_a_misspelt_calculation_is_caught(check):
    status, _, said = check(
        {"a.yaml": PROFILE + "    charged: true\n    usage: {calculation: maen}\n"}
    )
    assert status == 1
    assert "a.yaml:5" in said
    assert "'mean'" in said
