from pathlib import Path

import pytest

from analytics.history.request import Address, InGnocchi, InPrometheus, parse_location
from analytics.history.sources import HistorySource
from ceilometer_tiered.core import TieredError
from tests.support.cli import error_of, json_of

ROWS = "timestamp,resource_id,meter,value\n" + "".join(
    f"2024-01-0{day}T00:00:00Z,vm,{meter},{day}\n" for day in (1, 2, 3) for meter in ("a.x", "b.x")
)


@pytest.mark.parametrize(
    ("text", "location"),
    [
        ("gnocchi:", InGnocchi()),
        ("gnocchi:https://h/metric/v1/", InGnocchi(Address("https://h/metric"))),
        ("http://u:p%2F@[::1]:9090/", InPrometheus(Address("http://[::1]:9090", ("u", "p/")))),
        ("./gnocchi:", Path("gnocchi:")),
        ("10:30.csv", Path("10:30.csv")),
    ],
)
def test_a_location_is_known_by_its_form(text, location):
    assert parse_location(text) == location


@pytest.mark.parametrize(
    "text",
    ["gnocchi://u:secret@h", "http://u:secret/x@h", "http://u:1/secret@h", "ftp://u:secret@h"],
)
def test_a_bad_address_is_refused_without_its_password(text):
    with pytest.raises(TieredError) as raised:
        parse_location(text)
    assert "secret" not in str(raised.value)


def test_where_a_file_and_a_server_overlap_the_server_counts(server, tmp_path):
    (tmp_path / "h.csv").write_text(ROWS)
    day_2 = 1704153600
    found = {"metric": {"counter": "a.x", "resource": "vm"}, "values": [[day_2 + 299.999, "9"]]}
    server.answer = lambda call: {"data": ["a.x"] if "label" in call.path else {"result": [found]}}
    source = HistorySource([str(tmp_path), server.url], session=pytest.fail)
    history = source.read(day_2, day_2 + 90_000)
    assert [series.values.tolist() for series in history] == [[9, 3], [2, 3]]


def test_since_and_meter_narrow_files_too(tmp_path):
    (tmp_path / "h.csv").write_text(ROWS)
    rows = json_of("history", "show", tmp_path, "--since", "2024-01-02", "--meter", "b.*")
    assert [(row["meter"], row["samples"]) for row in rows] == [("b.x", 2)]
    assert "no samples of those meters" in error_of("history", "show", tmp_path, "--since", "1h")
