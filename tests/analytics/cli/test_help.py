"""Help stays quick by what it leaves undone."""

import subprocess
import sys

import pytest

from ceilometer_tiered.cli.app import Tierctl
from ceilometer_tiered.cli.output import Command
from tests.support.cli import output_of

PROGRAM = """
import importlib.metadata, sys
importlib.metadata.packages_distributions = lambda: sys.exit("every package's files were listed")
before = set(sys.modules)
from ceilometer_tiered.cli import main
try:
    sys.exit(main(sys.argv[1:]))
finally:
    print(*set(sys.modules) - before, file=sys.stderr)
"""
LIGHT = {
    "analytics", "autopage", "ceilometer_tiered", "cliff", "prettytable", "stevedore", "wcwidth",
    "yaml",
}  # fmt: skip


def modules_of(*arguments, program=PROGRAM):
    run = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return set(run.stderr.split())


def packages_in(modules):
    names = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    # The others belong to the interpreter's build and to compiled extensions.
    return {name for name in names if not name.startswith(("_", "cython"))}


def test_the_list_of_commands_imports_only_light_packages():
    no_plugins = "import stevedore; stevedore.ExtensionManager.list_entry_points = None"
    modules = modules_of("--help", program=no_plugins + PROGRAM)
    assert packages_in(modules) <= LIGHT
    assert "ceilometer_tiered.cli.app" in modules
    assert "cliff.formatters.table" not in modules


def test_a_commands_help_adds_only_its_formatters():
    assert packages_in(modules_of("learn", "--help")) <= LIGHT


def test_check_needs_nothing_from_the_extra(tmp_path):
    path = tmp_path / "profiles.yaml"
    path.write_text("profiles:\n- {match: {meter: cpu}, charged: true, usage: {calculation: sum}}")
    assert packages_in(modules_of("check", path)) <= LIGHT | {"charset_normalizer"}


def test_no_command_of_ours_asks_cliff_for_its_package():
    commands = {name: entry.load() for name, entry in Tierctl([]).command_manager}
    assert {name for name in commands if not issubclass(commands[name], Command)} == {"complete"}


@pytest.mark.parametrize("arguments", [(), ("--help",), ("help",)])
def test_each_command_is_listed_with_its_summary(arguments):
    lines = [" ".join(line.split()) for line in output_of(*arguments).splitlines()]
    assert "plan resume End a suspension" in lines
    assert len(lines[lines.index("Commands:") + 1 :]) == len(list(Tierctl([]).command_manager))
