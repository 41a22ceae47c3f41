import pytest

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import SHIPPED
from tests.support.history.files import AT, read

MEASURES = f"- granularity: 300.0\n  timestamp: '{AT[0]}'\n  value: 1.5\n"


@pytest.mark.parametrize("path", sorted(SHIPPED.rglob("*.yaml")), ids=lambda path: path.name)
def test_rules_given_as_history_are_called_yaml(path):
    with pytest.raises(TieredError, match=r"is YAML.*--profiles"):
        read(path)


def test_yaml_is_known_by_its_content(tmp_path):
    with pytest.raises(TieredError, match=r"is YAML.*CSV or JSON"):
        read(tmp_path / "measures.txt", MEASURES)


@pytest.mark.parametrize(("name", "top"), [("load.yaml", ""), ("load.csv", "Host: web1\n")])
def test_a_table_is_not_taken_for_yaml(name, top, tmp_path):
    table = f"{top}timestamp,resource_id,meter,value\n{AT[0]},vm,load,1\n"
    assert read(tmp_path / name, table) == {("vm", "load"): {0: 1}}
