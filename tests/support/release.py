"""The files that each release wrote."""

import shutil
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parents[1].glob("release/*/sqlite.sql"))
assert RELEASES


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def pinned(request, tmp_path, monkeypatch):
    """Work in a copy of a release's files."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "pinned"))
