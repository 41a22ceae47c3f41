"""Exports that are easily read as something else. Each is read rightly, or refused by its cause."""

from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analytics.history.series import usual_step
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import parse_time
from tests.support.history.files import AT, T, read, write

A, B = AT
VM = "0a1b2c3d-0000-4000-8000-00000000000f"


@pytest.mark.parametrize(
    "form",
    [
        "name,timestamp,granularity,value\n{0},{1},300.0,{2}\n{0},{3},300.0,{4}\n",
        "name,timestamp,value\n{0},{1},{2}\n{0},{3},{4}\n",
        "{0} {1} 300.0 {2}\n{0} {3} 300.0 {4}\n",
    ],
)
@pytest.mark.parametrize(
    ("name", "key"),
    [
        (f"{VM}/vcpus/mean", (VM, "vcpus")),
        ("web/cpu/rate:mean", ("web", "cpu/rate:mean")),
        ("project/photos/size/mean", ("project/photos", "size")),
    ],
)
def test_gnocchi_aggregates_names_are_split(tmp_path, form, name, key):
    assert read(tmp_path / "out", form.format(name, A, 1, B, 2)) == {key: {0: 1, 300: 2}}


@pytest.mark.parametrize(
    ("headers", "keys"),
    [
        (
            [f'ceilometer_vcpus{{counter="vcpus", resource="{vm}"}}' for vm in "ab"],
            [("a", "vcpus"), ("b", "vcpus")],
        ),
        (
            [f'{{__name__="load", instance="{vm}", note="x, y"}}' for vm in "ab"],
            [("a", "load"), ("b", "load")],
        ),
        (
            [f'idle{{instance="a",cpu="{cpu}"}}' for cpu in "01"],
            [("a{cpu=0}", "idle"), ("a{cpu=1}", "idle")],
        ),
        (['{instance="a"}', '{instance="b"}'], [("a", "panel"), ("b", "panel")]),
    ],
)
def test_labels_in_headers_name_the_series(tmp_path, headers, keys):
    quoted = ",".join('"' + header.replace('"', '""') + '"' for header in headers)
    found = read(tmp_path / "panel.csv", f"Time,{quoted}\n{A},1,3\n{B},2,4\n")
    assert found == dict(zip(keys, [{0: 1, 300: 2}, {0: 3, 300: 4}], strict=True))


def test_publishers_that_take_turns_are_one_series(tmp_path):
    stale = {"x": [5, 5, 7, 7, 7], "y": [None, 6, 6, 8, 8], "z": [None, None, None, None, 9]}
    labels = {"__name__": "ceilometer_cpu", "counter": "cpu", "resource": "a"}
    result = [
        {
            "metric": labels | {"publisher": publisher},
            "values": [[T + 30 * i, str(value)] for i, value in enumerate(values) if value],
        }
        for publisher, values in stale.items()
    ]
    expected = {("a", "cpu"): {0: 5, 30: 6, 60: 7, 90: 8, 120: 9}}
    assert read(tmp_path / "h.json", result) == expected
    headers = (f'"{{counter=cpu,resource=a,publisher={each}}}"' for each in stale)
    rows = (
        ",".join([str(T + 30 * i), *(str(cell or "") for cell in cells)])
        for i, cells in enumerate(zip(*stale.values(), strict=True))
    )
    assert read(tmp_path / "h.csv", "\n".join([f"Time,{','.join(headers)}", *rows])) == expected


@pytest.mark.parametrize(
    "table",
    [
        f"Time,vm-1\n{A},900 MiB\n{B},1.1 GiB\n",
        f"Time,vm-1,vm-2\n{A},900 MiB,1 GiB\n{B},901 MiB,2 GiB\n",
        f"Time,vm-1 (MiB),vm-2 (GiB)\n{A},900,1\n{B},901,2\n",
        f"time,vm,meter,value\n{A},a,used,900MiB\n{A},b,used,1GiB\n",
    ],
)
def test_two_units_of_one_meter_are_both_named(tmp_path, table):
    with pytest.raises(TieredError, match="is in 'GiB' here but in 'MiB' before"):
        read(tmp_path / "memory.csv", table)


def test_a_scale_on_some_values_is_a_unit_too(tmp_path):
    with pytest.raises(TieredError, match=r":3: .* is in 'K' here but in 'no unit' before"):
        read(tmp_path / "packets.csv", f"Time,vm-1\n{A},950\n{B},1.2 K\n")


def test_units_are_compared_across_files(tmp_path):
    write(tmp_path / "used-vm1.csv", f"time,value\n{A},900 MiB\n{B},901 MiB\n")
    write(tmp_path / "used-vm2.csv", f"time,value\n{A},1 GiB\n{B},2 GiB\n")
    with pytest.raises(TieredError, match=r"'GiB' here but in 'MiB' in .*used-vm1"):
        read(tmp_path)


def test_each_meter_may_have_its_own_unit(tmp_path):
    table = f"time,vm,meter,value\n{A},a,used,9 MiB\n{A},a,busy,5 %\n{A},a,users,3\n"
    expected = {("a", "used"): {0: 9}, ("a", "busy"): {0: 5}, ("a", "users"): {0: 3}}
    assert read(tmp_path / "h.csv", table) == expected


@pytest.mark.parametrize(
    ("names", "document"),
    [
        (("web", "db"), {"Label": "Load", "Datapoints": [{"Timestamp": A, "Average": 1}]}),
        (
            ("i-0c1d", "i-0e2f"),
            {"MetricDataResults": [{"Label": "Load", "Timestamps": [A], "Values": [1]}]},
        ),
        (("vm-1", "vm-2"), {"Load": [[A, 1]]}),
    ],
)
def test_with_a_file_for_each_instance_the_file_names_it(tmp_path, names, document):
    for name in names:
        write(tmp_path / f"{name}.json", document)
    assert read(tmp_path) == {(name, "Load"): {0: 1} for name in names}


def test_a_key_that_joins_several_files_is_mentioned(tmp_path, caplog):
    write(tmp_path / "early.json", {"web": [[A, 1]]})
    write(tmp_path / "late.json", {"web": [[B, 2]]})
    assert list(read(tmp_path).values()) == [{0: 1, 300: 2}]
    assert "differ only in 'file' are read as one series" in caplog.text


@pytest.mark.parametrize(
    ("written", "zone", "utc", "is_doubted"),
    [
        ("2024-08-05 09:00:00 CET", "Europe/Berlin", "2024-08-05T07:00:00Z", False),
        ("2024-08-05 09:00:00 EST", "America/New_York", "2024-08-05T13:00:00Z", False),
        ("2024-08-05 09:00:00 EET", None, "2024-08-05T07:00:00Z", True),
        ("2024-08-05 09:00:00 CEST", None, "2024-08-05T07:00:00Z", False),
        ("2024-12-05 09:00:00 CET", None, "2024-12-05T08:00:00Z", False),
        ("2024-10-27 02:30:00 CEST", "Europe/Berlin", "2024-10-27T00:30:00Z", False),
        ("2024-10-27 02:30:00 CET", "Europe/Berlin", "2024-10-27T01:30:00Z", False),
    ],
)
def test_a_winter_abbreviation_in_summer(tmp_path, caplog, written, zone, utc, is_doubted):
    found = read(tmp_path / "h.csv", f"time,value\n{written},1\n", zone=zone and ZoneInfo(zone))
    assert list(found.values()) == [{parse_time(utc) - T: 1}]
    assert ("--assume-zone Europe/" in caplog.text) is is_doubted


def test_pasted_measures_need_no_header(tmp_path):
    table = f"| {A} | 3600.0 | 7.0 |\n| {A} | 300.0 | 1.0 |\n| {B} | 300.0 | 2.0 |\n"
    assert list(read(tmp_path / "h", table).values()) == [{0: 1, 300: 2}]


def test_pasted_sadf_needs_its_header(tmp_path, caplog):
    rows = f"db;299;{A};1.5;7\ndb;301;{B};2.5;8\n"
    with pytest.raises(TieredError, match=r"no header .* column 2.*Put the header line back"):
        read(tmp_path / "h", rows)
    read(tmp_path / "h", f"{rows}# hostname;interval;timestamp;load\ndb;300;{A};1\n")
    assert "rows above the first header are left out" in caplog.text


@pytest.mark.parametrize(
    "second",
    [
        f"#group,false\n#datatype,long\n_time,_value\n{A},5",
        f"#group,false,true\n_time,_value,host\n{A},5,b",
        f"time,memory,host\n{A},5,b",
        f"Second host\ntime,value,host\n{A},5,b",
        f"time,value,host,disk\n{A},5,b,vda",
    ],
)
def test_a_second_table_is_named_as_one(tmp_path, second):
    with pytest.raises(TieredError, match=r":[57]: another table starts here.*Split the file"):
        read(tmp_path / "h.csv", f"time,value,host\n{A},1,a\n{B},2,a\n\n{second}\n")


@pytest.mark.parametrize(
    ("waits", "step"),
    [
        ([60, 120, 180, 180, 240, 240, 900], 60),
        ([300, 900, 1200, 900, 1500, 3600], 300),
        ([300, 300, 60, 240, 300, 360, 300], 300),
        ([290, 310, 1, 280, 320, 295, 305], 300),
    ],
)
def test_samples_with_no_usual_wait_have_the_step_of_their_grid(waits, step):
    assert usual_step(np.cumsum([T, *waits])) == step
