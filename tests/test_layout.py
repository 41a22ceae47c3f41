"""What import-linter's contracts cannot say."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ("analytics", "ceilometer_tiered", "gnocchi_tiered")
SOURCES = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]


def test_no_module_has_a_private_name_or_imports_one():
    def private_imports(path):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(PACKAGES):
                yield from (each.name for each in node.names if each.name.startswith("_"))

    assert [
        str(path) for path in SOURCES if re.search(r"/_[a-z]", str(path.relative_to(ROOT)))
    ] == []
    assert {str(path): names for path in SOURCES if (names := list(private_imports(path)))} == {}


def test_the_plugins_and_a_nodes_commands_load_without_the_analytics_package():
    modules = ("pollster", "endpoint", "gnocchi", "node.doctor", "node.prestart")
    script = (
        "import sys; sys.modules.update(analytics=None, gnocchi_tiered=None)\n"
        + "".join(f"import ceilometer_tiered.{each}\n" for each in modules)
        + "from ceilometer_tiered.cli import main; main(['enable', '--help'])"
    )

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.returncode, "--skip-polls" in done.stdout) == (0, True), done.stderr


def test_no_two_classes_share_a_name():
    classes = (
        n
        for path in SOURCES
        for n in ast.parse(path.read_bytes()).body
        if isinstance(n, ast.ClassDef)
    )
    assert [name for name, count in Counter(n.name for n in classes).items() if count > 1] == []


def test_tests_share_only_what_is_in_support():
    """The one exception runs other modules' tests again, on other databases."""
    importers = [
        str(path.relative_to(ROOT))
        for path in (ROOT / "tests").rglob("*.py")
        if re.search(r"^from tests\S*\.(test_\w+|conftest) ", path.read_text("utf-8"), re.M)
    ]
    assert importers == ["tests/live/test_databases.py"]
