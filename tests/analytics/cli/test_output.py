import csv
import subprocess

import pytest

from tests.support.cli import error_of, json_of, output_of
from tests.support.plan_files import write_plan

STEERING = "red\x1b[31m\nnext\u202e"


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", '=A1,"=A2"'])
def test_csv_holds_no_formula(name, tmp_path):
    printed = output_of("tier", "list", *write_plan(tmp_path, name), "-f", "csv")
    assert list(csv.reader(printed.splitlines()))[2][:2] == [f"'{name}", "1"]


@pytest.mark.parametrize("name", ["$(echo a)", "`echo a`", "$HOME", 'a"b', 'a\\"b', "a\\", "a\nb"])
def test_a_shell_reads_back_the_very_text(name, tmp_path):
    printed = output_of("explain", "backup", "cpu", *write_plan(tmp_path, name), "-f", "shell")
    script = printed + 'printf %s "$tier"'
    assert subprocess.check_output(["sh", "-c", script], text=True) == name


@pytest.mark.parametrize("style", ["table", "value"])
@pytest.mark.parametrize("command", [("tier", "list"), ("explain", "backup", "cpu")], ids=" ".join)
def test_text_cannot_steer_a_terminal(command, style, tmp_path):
    printed = output_of(*command, *write_plan(tmp_path, STEERING), "-f", style)
    assert r"red\x1b[31m\nnext\u202e" in printed


def test_an_error_cannot_steer_a_terminal(tmp_path):
    assert r"red\x1b[31m\nnext" in error_of("tier", "list", "--plan", tmp_path / STEERING)


def test_json_keeps_text_as_it_is(tmp_path):
    assert json_of("tier", "list", *write_plan(tmp_path, STEERING))[1]["tier"] == STEERING


@pytest.mark.parametrize("style", ["table", "value", "csv"])
def test_rows_sort_by_value_even_with_an_empty_cell(style, tmp_path):
    (tmp_path / "history.csv").write_text(
        "timestamp,resource_id,meter,value\n"
        "2024-01-01T00:00Z,lone,m,1\n"
        "2024-01-01T00:00Z,slow,m,1\n2024-01-01T00:05Z,slow,m,1\n"
        "2024-01-01T00:00Z,swift,m,1\n2024-01-01T00:01Z,swift,m,1\n"
    )
    printed = output_of("history", "show", tmp_path, "--sort-column", "step", "-f", style)
    assert printed.index("swift") < printed.index("slow") < printed.index("lone")
