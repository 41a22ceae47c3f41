import argparse
import io
from datetime import UTC, datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pytest
from ceilometer import sample
from ceilometer.event.models import Event
from ceilometer.publisher.file import FilePublisher
from cliff.formatters import commaseparated, json_format, table, value
from gnocchiclient.v1.metric_cli import CliMeasuresShow

from analytics.history.request import Dialect
from analytics.history.sources import read_history
from ceilometer_tiered.core import TieredError
from tests.support.history.exports import (
    DOCUMENTS,
    MEASURES,
    NAMED,
    PAIRS,
    POINTS,
    RECORDS,
    SADF,
    UNNAMED,
    A,
    B,
)
from tests.support.history.files import AT, T, lines, read, write


@pytest.mark.parametrize("form", DOCUMENTS)
def test_json_is_recognised_in_any_usual_shape(tmp_path, form):
    content, key = DOCUMENTS[form]
    assert read(tmp_path / "vm1.json", content) == {key: POINTS}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(RECORDS[0]) + '{"timestamp": 1,\n' + lines(RECORDS[1]), ":2: not valid JSON"),
        (lines(RECORDS[0], {"timestamp": B, "value": "x"}), ":2: the value 'x'"),
        ([RECORDS[0], {"value": 2}], r":6: at \[1\], the timestamp is empty"),
        ([RECORDS[0], 7], r":6: at \[1\], this entry is not an object"),
        ({"data": [[T, 1], [T]]}, r"at .data\[1\], this entry is not a list of 2"),
        ({"time": AT, "load": [1]}, "the columns differ in length"),
        ({"time": {"0": A, "1": B}, "load": {"0": 1, "2": 2}}, "the columns have different rows"),
        (lines(RECORDS[0]) + f'{{"value": {"9" * 5000}}}', ":2: holds a number too long"),
        ('{"time": 1, "value": 1, "value": 2}', "'value' is given twice"),
        ({"status": "error", "error": "parse error"}, "an error in place of results: parse"),
        ({"status": "success", "data": {"result": []}}, "in no shape that is read as history"),
    ],
    ids=range(11),
)
def test_bad_json_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(TieredError, match=message):
        read(tmp_path / "h.json", content)


@pytest.mark.parametrize(
    "formatter",
    [
        commaseparated.CSVLister,
        json_format.JSONFormatter,
        table.TableFormatter,
        value.ValueFormatter,
    ],
)
def test_gnocchis_client_is_read_at_the_finest_granularity(tmp_path, caplog, formatter):
    formatter().add_argument_group(parser := argparse.ArgumentParser())
    args = parser.parse_args([], argparse.Namespace(utc=True))
    measures = [(datetime.fromisoformat(at), *rest) for at, *rest in MEASURES]
    rows = CliMeasuresShow.format_measures_with_tz(args, measures)
    formatter().emit_list(CliMeasuresShow.COLS, rows, printed := io.StringIO(), args)
    assert read(tmp_path / "vm1", printed.getvalue()) == {UNNAMED: POINTS}
    assert "finest granularity is read; rows left out: 1" in caplog.text


def test_each_series_has_its_own_finest_granularity_across_files(tmp_path):
    header = "name,timestamp,granularity,value\n"
    write(tmp_path / "1.csv", f"{header}a/load/mean,{A},3600,9\nb/load/mean,{A},3600,7\n")
    write(tmp_path / "2.csv", f"{header}a/load/mean,{B},300,2\n")
    assert read(tmp_path) == {NAMED: {300: 2}, ("b", "load"): {0: 7}}


def test_prometheus_series_that_differ_in_a_label_stay_apart(tmp_path):
    labels = {"__name__": "cpu_total", "instance": "h:9100", "job": "node"}
    results = [{"metric": labels | {"mode": mode}, "values": PAIRS} for mode in ("idle", "user")]
    history = read_history([write(tmp_path / "h.json", results)])
    assert [(*each.key, each.kind) for each in history] == [
        ("h:9100{mode=idle}", "cpu_total", "cumulative"),
        ("h:9100{mode=user}", "cpu_total", "cumulative"),
    ]


def test_a_migrated_instance_is_one_series_in_prometheus(tmp_path):
    labels = {"__name__": "ceilometer_memory", "counter": "memory", "resource": "a", "project": "p"}
    new = {"metric": labels | {"vm_instance": "new"}, "values": [[T + 300, "2"], [T + 600, "3"]]}
    old = {"metric": labels | {"vm_instance": "old"}, "values": [[T, "1"], [T + 300, "1"]]}
    [series] = read_history([write(tmp_path / "h.json", [new, old])])
    assert (series.key, series.values.tolist()) == (("a", "memory"), [1, 2, 3])
    assert (series.facts.project_id, series.facts.metadata) == ("p", {"host": "new"})


@pytest.mark.parametrize("query", ["", "&json"])
def test_the_file_publishers_rotated_files_are_read(tmp_path, caplog, query):
    url = f"file://{tmp_path}/samples?max_bytes=700&backup_count=5{query}"
    publisher = FilePublisher(None, urlsplit(url))
    for minute, volume in enumerate([2**63 + 1, float("nan"), 2**63 + 3]):
        metadata = {"flavor": {"name": f"m{minute}"}, "display_name": 'it\'s "é"', "gone": None}
        at = f"2024-01-22T00:0{minute}:00.25"
        taken = sample.Sample("own", "cumulative", "ns", volume, "u", "p", "007", at, metadata)
        publisher.publish_samples([taken])
    publisher.publish_events([Event("1", "compute.exists", datetime.now(UTC), [], {})])
    publisher.publisher_logger.handlers[0].close()
    with (tmp_path / "samples").open("a") as file:
        file.write('{"name": "ow')

    [series] = read_history([tmp_path], Dialect(ZoneInfo("Asia/Tokyo")))
    assert len(list(tmp_path.iterdir())) > 1
    assert (series.key, series.kind, series.facts.project_id) == (("007", "own"), "cumulative", "p")
    assert series.times.tolist() == [T, T + 120]
    assert series.exact.tolist() == [2**63 + 1, 2**63 + 3]
    assert series.facts.metadata == {"flavor.name": "m2", "display_name": 'it\'s "é"'}
    for notice in ("events are not samples", "cut short", "count as gaps: 1"):
        assert notice in caplog.text


def test_nothing_in_a_printed_sample_is_run(tmp_path):
    line = f"{{'name': 'm', 'resource_id': 'a', 'timestamp': '{A}', 'volume': abs(-1)}}\n"
    with pytest.raises(TieredError, match=r":1: the value 'abs\(-1\)' is not a number"):
        read(tmp_path / "samples", line)


@pytest.mark.parametrize("change", ["..", ".,", ";,"])
def test_sadf_is_read_across_activities_and_restarts(tmp_path, change):
    assert read(tmp_path / "sa22", SADF.replace(*change)) == {
        ("h", "%idle"): {0: 98.5, 300: 98},
        ("h", "%user"): POINTS,
        ("h", "kbmemfree"): {0: 812},
        ("h/cpu0", "%idle"): {0: 97},
        ("h/cpu0", "%user"): {0: 3},
        ("h/eth0", "rxkB/s"): {0: 0.25},
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("98.00", "9x"), ":11: under '%idle', the value '9x'"),
        (("98.00", "98;1"), ":11: the header has 6 cells, but this row has 7"),
        ((";98.00", ""), ":11: the header has 6 cells, but this row has 5"),
        (("kbmemfree", "kbmemfree[...]"), ":6: has all its activities on one line"),
    ],
)
def test_a_bad_row_of_sadf_is_named(tmp_path, change, message):
    with pytest.raises(TieredError, match=message):
        read(tmp_path / "sa22", SADF.replace(*change))


def test_sadfs_irregular_activities_are_read_or_mentioned(tmp_path, caplog):
    activities = {
        "INTR;CPU*": "sum;9;4;5",
        "atmptf/s;retrans/s": "1;2",
        "call/s;retrans/s": "3;4",
        "manufact;product;BUS;idvendor": "a;b;1;1d6b",
    }
    rows = (f"# hostname;interval;timestamp;{k}\nh;300;{A};{v};\n" for k, v in activities.items())
    found = {meter: each[0] for (_, meter), each in read(tmp_path / "sa", "".join(rows)).items()}
    assert found == {"intr/s": 9, "atmptf/s": 1, "retrseg/s": 2, "call/s": 3, "retrans/s": 4}
    assert "USB devices is not read" in caplog.text
