"""What import-linter's contracts cannot say: no package reaches into another."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("analytics", "ceilometer_tiered", "gnocchi_tiered")
TREES = {
    path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8"))
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def private_imports(path, tree):
    """An underscore name belongs to the package or module that holds it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for parts in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                first = next((n for n, part in enumerate(parts) if part.startswith("_")), None)
                if parts[0] not in PACKAGES or first is None:
                    continue
                # A top package's private parts are for its own modules, not for its packages.
                owner = tuple(parts[:first])
                here = path.parent.parts
                is_inside = here[:first] == owner if first > 1 else here[1:2] in ((), (parts[1],))
                if not (is_inside and here[0] == parts[0]):
                    yield ".".join(parts)


@pytest.mark.parametrize(
    ("path", "line", "is_private"),
    [
        ("analytics/web/_app.py", "from analytics.api import Endpoint", False),
        ("analytics/web/_pages/usage.py", "from analytics.web._visit import link", False),
        ("ceilometer_tiered/pollster.py", "from ceilometer_tiered._agent import partition", False),
        ("analytics/web/_app.py", "from analytics.api._endpoint import Endpoint", True),
        ("analytics/web/_app.py", "from analytics.api import _schemas", True),
        ("analytics/web/_app.py", "import analytics.api._schemas", True),
        ("analytics/web/_app.py", "from analytics._helpers import shorten", True),
        ("analytics/wsgi.py", "from ceilometer_tiered._agent import partition", True),
    ],
)
def test_private_imports_are_told_from_others(path, line, is_private):
    assert any(private_imports(Path(path), ast.parse(line))) is is_private


def test_no_package_imports_what_is_private_to_another():
    found = {str(path): list(private_imports(path, tree)) for path, tree in TREES.items()}
    assert {path: names for path, names in found.items() if names} == {}


def test_no_two_classes_share_a_name():
    classes = (n for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in Counter(n.name for n in classes).items() if count > 1] == []


def test_tests_share_only_what_is_in_support():
    """The one exception runs other modules' tests again, on other databases."""
    importers = [
        str(path.relative_to(ROOT))
        for path in (ROOT / "tests").rglob("*.py")
        if re.search(r"^from tests\S*\.(test_\w+|conftest) ", path.read_text("utf-8"), re.M)
    ]
    assert importers == ["tests/live/test_databases.py"]
