from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.history.files import parquet
from analytics.history.sources import read_history
from analytics.report.demo import write_parquet
from ceilometer_tiered.core import TieredError

T = 1705881600
TIMES = [T, T + 300]


@pytest.fixture
def read(tmp_path):
    def read(**columns):
        plain = {"timestamp": TIMES, "resource_id": ["7", "7"], "meter": ["m", "m"]}
        pq.write_table(pa.table(plain | {"value": [1.0, 2.0]} | columns), tmp_path / "h.parquet")
        return read_history([tmp_path / "h.parquet"])

    return read


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("timestamp", pa.array([time * 10**9 + 7 for time in TIMES], pa.timestamp("ns"))),
        ("timestamp", pa.array(TIMES, pa.timestamp("s", "Asia/Tokyo"))),
        ("timestamp", pa.array(TIMES, pa.timestamp("s", "UTC")).dictionary_encode()),
        ("timestamp", pa.array(TIMES, pa.uint32())),
        ("timestamp", pa.array(["2024-01-22T00:00Z", "2024-01-22T00:05Z"]).dictionary_encode()),
        ("resource_id", [7, 7]),
        ("resource_id", [7.0, 7.0]),
        ("resource_id", [b"7", b"7"]),
        ("resource_id", pa.array(["7", " 7"], pa.large_string())),
        ("resource_id", pa.DictionaryArray.from_arrays([1, 1], ["", "7"])),
        ("resource_id", pa.array(["7", "7"], pa.string_view())),
        ("timestamp", pa.array(["2024-01-22T00:00Z", "2024-01-22T00:05Z"], pa.string_view())),
        ("value", pa.array(["1", "2"], pa.string_view())),
        ("value", pa.array([1, 2], pa.uint8())),
        ("value", pa.array([1, 2], pa.float32())),
        ("value", [Decimal("1.0"), Decimal("2.0")]),
        ("value", pa.array(["1,0", "2"]).dictionary_encode()),
        ("project_id", [None, None]),
        ("type", [None, "Gauge"]),
        ("unit", [None, "B"]),
        ("other", [[1], [2]]),
    ],
)
def test_a_column_of_any_fitting_type_reads_the_same(read, name, column):
    [series] = read(**{name: column})
    assert (series.key, series.facts.project_id) == (("7", "m"), None)
    assert (series.times.tolist(), series.values.tolist()) == (TIMES, [1, 2])


def test_a_uuid_column_reads_as_text(read):
    name = "7d1c0a9e-5b3f-4c2e-8a6d-9f0b1c2e3a4d"
    [series] = read(resource_id=pa.array([UUID(name).bytes] * 2, pa.uuid()))
    assert series.key.resource_id == name


@pytest.mark.parametrize("values", [[None, 2], [float("nan"), 2.0]])
def test_null_and_nan_are_gaps(read, values):
    assert read(value=values)[0].times.tolist() == [T + 300]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"timestamp": [T, None]}, "row 2: the timestamp is empty"),
        ({"timestamp": pa.array([str(T), "x"]).dictionary_encode()}, "row 2: 'x' is not a time"),
        ({"meter": ["m", None]}, "row 2: meter is empty"),
        ({"value": [1, float("inf")]}, "row 2: the value is infinite"),
        ({"unit": ["B", "KB"]}, "row 2: m is in 'KB' here but in 'B' before"),
        ({"value": pa.array(TIMES, pa.timestamp("s"))}, "Check the columns' types"),
        ({"meter": [{"a": 1}, {"a": 1}]}, "the column 'meter' is nested"),
    ],
)
def test_a_bad_column_is_refused_with_rows_counted_across_batches(
    read, monkeypatch, columns, message
):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 1)
    with pytest.raises(TieredError, match=rf"h\.parquet: .*{message}"):
        read(**columns)


def test_a_cut_file_is_refused(tmp_path):
    (tmp_path / "h").write_bytes(b"PAR1 and no more")
    with pytest.raises(TieredError, match="cannot be read as Parquet"):
        read_history([tmp_path / "h"])


def test_written_history_reads_back(read, tmp_path):
    history = read(type=["delta"] * 2, project_id=["p", "p"], **{"metadata.a.b": ["x", "x"]})
    write_parquet(history, tmp_path / "out.parquet")
    [series] = read_history([tmp_path / "out.parquet"])
    assert (series.kind, series.facts.project_id) == ("delta", "p")
    assert (series.facts.metadata, series.values.tolist()) == ({"a.b": "x"}, [1, 2])
