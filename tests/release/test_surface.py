"""Whatever a release offered to programs is still there."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.comparing import keys_of, losses


@pytest.fixture(scope="module")
def offered(tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("surface.py"), "--imported"]
    folder = tmp_path_factory.mktemp("surface")
    listing = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert listing.returncode == 0, listing.stderr
    return set(listing.stdout.splitlines())


@pytest.mark.usefixtures("pinned")
def test_nothing_has_gone_missing(offered):
    released = Path("surface.txt").read_text(encoding="utf-8").splitlines()
    assert [fact for fact in released if fact not in offered] == []


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"a": [{"b": 1, "new": 2}], "new": 3}, []),
        ({"a": [{"c": 1}]}, ["/a/0/b is missing"]),
        ({"a": [{"b": 2}]}, ["/a/0/b was 1, and is 2"]),
        ({"a": [{"b": True}]}, ["/a/0/b was 1, and is True"]),
        ({"a": []}, ["/a was [{'b': 1}], and is []"]),
    ],
)
def test_an_answer_may_only_gain_keys(today, expected):
    assert list(losses({"a": [{"b": 1}]}, today)) == expected


def test_the_keys_of_a_lists_items_are_merged():
    assert keys_of([{"a": 1}, {"b": {"c": [2]}}]) == {"[]": {"a": {}, "b": {"c": {}}}}
