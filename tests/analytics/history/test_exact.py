from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.history.files.forms import records_in
from analytics.history.files.reader import read_samples
from analytics.history.sources import read_history

T = 1_700_000_100
BIG = [2**53 + 1, 2**63 + 3, 2**64 - 1]


def read(tmp_path, values):
    rows = [f"{T + 300 * i};vm;cpu;{value}" for i, value in enumerate(values)]
    path = tmp_path / "a.csv"
    path.write_text("\n".join(["timestamp;resource_id;meter;value", *reversed(rows)]))
    return read_history([path])[0]


@pytest.mark.parametrize("style", ["{}", "{}.0", "{:,}", " {} "])
def test_large_counters_keep_every_digit(tmp_path, style):
    series = read(tmp_path, ["0.5", "", *map(style.format, BIG)])
    assert series.exact.tolist() == [0.5, *BIG]


def test_values_that_floats_hold_need_no_copy(tmp_path):
    assert read(tmp_path, [1, 2**53, 2**60, "1.1e19", 10**30]).exact is None


def test_exact_values_follow_a_cut_and_leave_with_their_floats(tmp_path):
    series = read(tmp_path, BIG)
    assert series.between(T + 300, None).exact.tolist() == BIG[1:]
    assert replace(series, values=series.values / 2).exact is None
    assert replace(series, times=series.times[1:], values=series.values[1:]).exact is None


@pytest.mark.parametrize(
    "values",
    [
        pa.array(BIG, pa.uint64()),
        pa.array(map(Decimal, BIG), pa.decimal128(24, 2)),
        pa.array(map(str, BIG)).dictionary_encode(),
    ],
)
def test_parquet_keeps_every_digit(tmp_path, values):
    columns = {"timestamp": [T, T + 1, T + 2], "resource_id": ["vm"] * 3, "meter": ["cpu"] * 3}
    pq.write_table(pa.table({**columns, "value": values}), tmp_path / "a.parquet")
    assert read_history([tmp_path / "a.parquet"])[0].exact.tolist() == BIG


def within_a_second(tmp_path, kind, units="BBBB"):
    rows = zip(("0.1", "0.3", "0.3", "1.5"), (4, 4, 4, 2**53 + 1), units, strict=True)
    text = "".join(f"2024-01-22T00:00:0{at}Z,vm,m,{n},{kind},{unit}\n" for at, n, unit in rows)
    (tmp_path / "a.csv").write_text(f"timestamp,resource_id,meter,value,type,unit\n{text}")
    return [tmp_path / "a.csv"]


@pytest.mark.parametrize(("kind", "first"), [("delta", 8), ("gauge", 4)])
def test_deltas_within_a_second_add_up_and_only_an_exact_repeat_counts_once(tmp_path, kind, first):
    [series] = read_history(within_a_second(tmp_path, kind))
    assert (series.exact.tolist(), series.unit) == ([first, 2**53 + 1], "B")


def test_samples_keep_their_fractions_of_a_second_and_each_unit(tmp_path):
    found = read_samples(within_a_second(tmp_path, "delta", "BBBK"))
    assert [(s.unit, (s.nanoseconds % 10**10 // 10**8).tolist(), s.values) for s in found] == [
        ("B", [1, 3], [4, 4]),
        ("K", [15], [2**53 + 1]),
    ]


def test_records_come_with_their_lines_and_a_table_has_none(tmp_path):
    printed = "{'at': datetime.datetime(2024, 1, 22, 0, 5), 'n': [-1, nan]}"
    (tmp_path / "a").write_text(f'{{"n": 1}}\n\n{printed}\n')
    assert list(records_in(tmp_path / "a")) == [
        (1, {"n": 1}),
        (3, {"at": "2024-01-22T00:05:00", "n": [-1, "nan"]}),
    ]
    assert not list(records_in(*within_a_second(tmp_path, "delta")))
