import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.history.request import Dialect
from analytics.history.sources import read_history
from ceilometer_tiered.core import Kind, TieredError
from tests.support.cli import error_of, json_of
from tests.support.history.files import T, read, workbook, write
from tests.support.history.tables import NAIVE, ONE, TABLES, A, B


@pytest.mark.parametrize("form", TABLES)
def test_a_table_is_recognised_without_options(tmp_path, form):
    content, expected = TABLES[form]
    assert read(tmp_path / "vm1.csv", content) == expected


@pytest.mark.parametrize(
    ("form", "notice"),
    [
        ("one series", "named by the file; --assume-resource"),
        ("one series", "named after the file; --assume-meter"),
        ("no header", "no header, so the columns are read as 'timestamp', 'value'"),
        ("CloudWatch", "not read: 'Maximum'"),
        ("one unit throughout", "ends in '%'"),
        ("units and totals", "the row below the header has no time or number"),
        ("units and totals", "totals below the table are left out"),
        ("wide, in German", "times are read from 'Zeitpunkt'"),
        ("devices of a host", "told apart by 'device'"),
        ("a column for each resource", "each column is read as a resource"),
        ("a sheet for each resource", "the sheet 'notes' has no table"),
        ("a sheet for each resource", "the hidden sheet 'hidden' is left out"),
    ],
)
def test_what_is_guessed_or_left_out_is_said(tmp_path, caplog, form, notice):
    read(tmp_path / "vm1.csv", TABLES[form][0])
    assert notice in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"time,a,b\n{A},1,2\n{B},1,oops\n", ":3: under 'b', the value 'oops'"),
        (f"time,a\n,MB\n{A},1\n{B},oops\n", ":4: under 'a', the value 'oops'"),
        (f"time,granularity,value\n{A},300,1\n{B},,1\n", ":3: the granularity is missing"),
        (f"time,a,a\n{A},1,2\n", ":1: two columns are named 'a'"),
        (f"time,vm,meter,p50,p99\n{A},a,m,1,2\n", ":1: any of 'p50', 'p99' .* value=HEADER"),
        (f"time,a,b\n{A},up,down\n", ":1: no column holds values"),
        (f"time,vm,a\n2024-01-22Tx,b,?\n{B},b,1\n", ":2: '2024-01-22Tx' is not a timestamp"),
        ("name,owner\nvm1,ops\n", "no table with times .* timestamp=HEADER"),
        (workbook(s=[["time", "a"], [], [A, 1], [B, "#REF!"]]), "sheet 's', row 4: under 'a'"),
    ],
    ids=range(9),
)
def test_an_unclear_table_is_refused(tmp_path, content, message):
    with pytest.raises(TieredError, match=message):
        read(tmp_path / "h.csv", content)


def test_joined_exports_may_each_have_totals(tmp_path):
    text = f"time,value\n{A},1.5\nTotal,1.5\ntime,value\n{B},2\nTotal,2\n"
    assert read(tmp_path / "vm1.csv", text) == ONE


@pytest.mark.parametrize("remark", ["", "# not tidy\n"])
@pytest.mark.parametrize(
    "text",
    [
        f"time [ISO 8601],value\n{A},1.5\ntime [ISO 8601],value\n{B},2\n",
        f"vm,meter,2024-01-21,{A},{B}\nvm1,value,,1.5,2\n" * 2,
    ],
)
def test_a_repeated_header_may_hold_digits(tmp_path, text, remark):
    assert read(tmp_path / "vm1.csv", text + remark) == ONE


def test_a_row_of_units_may_hold_digits(tmp_path):
    assert read(tmp_path / "vm1.csv", f"time,value\nUTC+00:00,MB\n{A},1.5\n{B},2\n") == ONE


def test_a_row_named_like_a_total_is_a_series_where_times_run_along_the_header(tmp_path):
    text = f"vm,meter,2024-01-21,{A},{B}\na,min,0,0,0\na,max,,1,2\n"
    assert read(tmp_path / "h.csv", text)["a", "max"] == {0: 1, 300: 2}


def test_names_that_only_look_alike_are_kept_apart_with_a_warning(tmp_path, caplog):
    assert len(read(tmp_path / "h.csv", f"time,vm,load\n{A},caf\xe9,1\n{B},cafe\u0301,1\n")) == 2
    assert "look alike" in caplog.text


@pytest.mark.parametrize(("header", "name"), [("KPI ID", ""), ("Rechner", "vm-")])
def test_resources_with_times_of_their_own_are_told_apart(tmp_path, header, name):
    rows = "".join(f"{T + after},{name}{after % 2},1\n" for after in (0, 1, 300, 301))
    assert read(tmp_path / "h.csv", f"time,{header},load\n{rows}") == {
        (f"{name}0", "load"): {0: 1, 300: 1},
        (f"{name}1", "load"): {1: 1, 301: 1},
    }


def test_a_trace_with_no_header_and_no_clock_is_read_by_column_numbers(tmp_path):
    path = write(tmp_path / "h.csv", "m1,0,41\nm1,30,43\n")
    [row] = json_of(
        "history", "show", path, "--assume-column", "timestamp=2", "--assume-column", "resource=1"
    )
    assert (row["resource_id"], row["step"], row["max"]) == ("m1", 30, 43)


def test_one_column_settles_the_decimal_mark_of_the_others(tmp_path):
    found = read(tmp_path / "h.csv", f"time;a;b\n{A};1.234;0,5\n")
    assert found == {("h", "a"): {0: 1234}, ("h", "b"): {0: 0.5}}


def test_a_number_in_a_workbook_is_never_read_as_text_with_commas(tmp_path):
    book = workbook(s=[["time", "a"], [A, 1.234], [B, "2,5"]])
    assert read(tmp_path / "h.xlsx", book) == {("h", "a"): {0: 1.234, 300: 2.5}}


def test_wide_parquet_keeps_the_digits_of_a_counter_beside_floats(tmp_path):
    columns = {"time": NAIVE, "load": [1.5, None], "bytes": [2**53 + 1, 2**60]}
    pq.write_table(pa.table(columns), tmp_path / "h.parquet")
    counter, load = read_history([tmp_path])
    assert (counter.exact.tolist(), load.values.tolist()) == ([2**53 + 1, 2**60], [1.5])


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["vm1.csv", "vm2.csv.gz"], [("vm1", "value"), ("vm2", "value")]),
        (["cpu_7a.csv", "net-in-7a.txt"], [("cpu_7a", "cpu"), ("net-in-7a", "net-in")]),
        (["2013-8/1.csv", "2013-9/1.csv"], [("1", "value")]),
        (["vm1/load.csv", "vm2/load.csv"], [("vm1/load", "load"), ("vm2/load", "load")]),
        (["samples", "samples.1"], [("samples", "samples"), ("samples.1", "value")]),
        (["vm=a%2Fb/meter=m/part-0.csv"], [("a/b", "m")]),
    ],
)
def test_files_are_named_apart_unless_they_are_one_resource(tmp_path, names, keys):
    for name in names:
        write(tmp_path / name, TABLES["one series"][0])
    assert list(read(tmp_path)) == keys


def test_a_file_for_each_meter_keeps_the_digits_of_its_name(tmp_path):
    for name in ("load1-2024-01", "load1-2024-02", "load5"):
        write(tmp_path / f"{name}.csv", f"time,vm,value\n{A},a,1\n")
    assert list(read(tmp_path)) == [("a", "load1"), ("a", "load5")]


def test_a_folder_may_hold_other_files_but_a_named_file_must_be_history(tmp_path, caplog):
    write(tmp_path / "vm1.csv", TABLES["one series"][0])
    others = [write(tmp_path / "vms.csv", "id,owner\n"), write(tmp_path / "x.json", {"a": [1]})]
    assert read(tmp_path) == ONE
    assert caplog.text.count("and is left out") == 2
    for other in others:
        with pytest.raises(TieredError, match=other.name):
            read_history([tmp_path, other])


@pytest.mark.parametrize(
    ("options", "series"),
    [
        ("", [("h", "a", 1), ("h", "b", 2)]),
        ("--assume-resource r", [("r", "a", 1), ("r", "b", 2)]),
        ("--assume-meter m", [("a", "m", 1), ("b", "m", 2)]),
        ("--assume-column value=B --assume-meter m", [("h", "m", 2)]),
        ("--assume-column ignore=2", [("h", "b", 2)]),
        ("--assume-column resource=a", [("1", "b", 2)]),
    ],
)
def test_options_say_what_a_file_does_not(tmp_path, options, series):
    path = write(tmp_path / "h.csv", f"when,a,b\n{A},1,2\n")
    rows = json_of("history", "show", path, *options.split())
    assert [(row["resource_id"], row["meter"], row["max"]) for row in rows] == series


def test_a_type_and_a_sheet_can_be_chosen(tmp_path):
    path = write(tmp_path / "h.xlsx", TABLES["a sheet for each resource"][0])
    [series] = read_history([path], Dialect(kinds=(("lo*", Kind.DELTA),), sheets=("Hidden",)))
    assert (series.key, series.kind, series.values.tolist()) == (("hidden", "load"), "delta", [9])


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--assume-type=cpu=guage", "Change it to 'gauge'"),
        ("--assume-column=load", "is not ROLE=HEADER"),
        ("--assume-column=value=lod", "no column is named 'lod'. Change it to 'load'"),
        ("--sheet=note", "has no sheet 'note'. Change it to 'notes'"),
    ],
)
def test_a_mistaken_option_is_refused(tmp_path, option, message):
    path = write(tmp_path / "h.xlsx", TABLES["a sheet for each resource"][0])
    assert message in error_of("history", "show", path, option)


def test_an_output_may_not_replace_json_history_in_a_folder(tmp_path):
    path = write(tmp_path / "h.json", {A: 1, B: 2})
    assert "is also an input" in error_of("learn", tmp_path, "-o", path)
