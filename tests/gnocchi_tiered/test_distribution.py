"""The add-on's own distribution, which must not drift from the one that also holds it."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_both_distributions_offer_the_same():
    whole, alone = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in ("", "gnocchi-tiered")
    )

    assert alone["version"] == whole["version"]
    assert alone["dependencies"] == whole["optional-dependencies"]["gnocchi"]
    for table in ("scripts", "entry-points"):
        assert alone[table] == {k: v for k, v in whole[table].items() if k.startswith("gnocchi")}
