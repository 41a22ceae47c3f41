"""Shards that go through temporary files hold what `read` gives."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from keystoneauth1.session import Session

from analytics.history import gnocchi, prometheus, sources, spill
from analytics.history.files import parquet
from analytics.history.request import Dialect
from analytics.history.sources import HistorySource, stream_history
from ceilometer_tiered.core import Kind, TieredError, owner_of
from ceilometer_tiered.core.times import DAY
from tests.support.history.gnocchi import NEW, OLD, Gnocchi
from tests.support.history.prometheus import START, serve

FIRST = 1_704_067_200


@pytest.fixture(autouse=True)
def in_small_parts(monkeypatch):
    monkeypatch.setattr(spill, "_MOST_IN_MEMORY", 0)
    monkeypatch.setattr(spill, "_ROWS_AT_ONCE", 70)
    monkeypatch.setattr("analytics.history.shards._SAMPLES_A_SHARD", 50)
    monkeypatch.setattr(sources, "_SAMPLES_AMENDED_AT_ONCE", 200)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 100)
    monkeypatch.setattr(gnocchi, "SAMPLES_AT_ONCE", 1)
    monkeypatch.setattr(prometheus, "SAMPLES_AT_ONCE", 1)


def source_of(*locations, **options):
    return HistorySource(list(map(str, locations)), session=Session, **options)


def plain(history):
    return sorted(
        ((s.key, s.facts, s.kind, s.step, s.held, list(s.times), list(s.values)) for s in history),
        key=lambda each: each[0],
    )


def shards_of(source, start=None, end=None, **options):
    with stream_history(source, start, end, **options) as shards:
        return list(shards.map(list, "loading"))


def streamed(*arguments, **options):
    return plain(series for shard in shards_of(*arguments, **options) for series in shard)


def rows(seed):
    """In no order, with jitter, gaps, repeats, changing labels, and meters with no stated type."""
    random = np.random.default_rng(seed)
    owners = [f"{number:08}-0000-0000-0000-{seed:012}" for number in range(6)]
    table = [
        {
            "timestamp": FIRST + 300 * tick + int(random.integers(3)) * (meter == "cpu"),
            "resource_id": random.choice(["", " "]) + owner + device,
            "meter": meter,
            "value": None if random.random() < 0.05 else tick * 7 + random.random() * seed,
            "type": "delta" if meter == "work" and owner == owners[2] else None,
            "unit": "B",
            "project_id": random.choice(["a", "b", None]),
            "metadata.name": f"name {tick // 7}",
        }
        for owner in owners
        for device, meter in (("", "cpu"), ("", "load"), ("-vda", "work"))
        for tick in range(30)
    ]
    table += table[31:40:4]
    return pa.Table.from_pylist(table).take(random.permutation(len(table)))


def write(table, path):
    pq.write_table(table, path, row_group_size=64)
    return path


@pytest.mark.parametrize("order", [None, "timestamp", "resource_id"])
@pytest.mark.parametrize("seed", [0, 1])
def test_rows_in_any_order_give_the_series_that_were_written(seed, order, tmp_path):
    table = rows(seed).sort_by(order) if order else rows(seed)
    write(table[:300], tmp_path / "a.parquet")
    write(table[300:].drop_columns("project_id"), tmp_path / "b.parquet")
    found = streamed(source_of(tmp_path))
    assert found == plain(source_of(tmp_path).read(None, None))
    assert {str(each[2]) for each in found} == {"cumulative", "delta", "gauge"}
    assert {(*each[0], *point) for each in found for point in zip(*each[-2:], strict=True)} == {
        (row["resource_id"].strip(), row["meter"], row["timestamp"], row["value"])
        for row in table.to_pylist()
        if row["value"] is not None
    }


def test_partitions_spare_columns_and_assumed_types_are_read_as_usual(tmp_path, caplog):
    table = rows(1).append_column("comment", rows(1)["unit"])
    for meter in ("cpu", "load"):
        (tmp_path / f"meter={meter}").mkdir()
        part = table.filter(pc.field("meter") == meter).drop_columns("meter")
        write(part, tmp_path / f"meter={meter}" / "part-0.parquet")
    source = source_of(tmp_path, dialect=Dialect(kinds=(("lo*", Kind.DELTA),)))
    assert len(shards_of(source)) > 2
    assert "these columns are not read: 'comment'" in caplog.text
    assert streamed(source) == plain(source.read(None, None))
    assert {each[0].meter: each[2] for each in streamed(source)}["load"] is Kind.DELTA


def test_other_files_may_lie_beside_the_parquet(tmp_path):
    write(rows(0), tmp_path / "a.parquet")
    (tmp_path / "manifest.json").write_text('{"writer": "spark"}')
    assert len(streamed(source_of(tmp_path))) == 18
    (tmp_path / "b.csv").write_text(f"timestamp,resource_id,meter,value\n{FIRST},more,load,7\n")
    assert streamed(source_of(tmp_path)) == plain(source_of(tmp_path).read(None, None))
    assert len(streamed(source_of(tmp_path))) == 19


def test_each_owner_is_in_one_of_several_shards(tmp_path):
    shards = shards_of(source_of(write(rows(0), tmp_path / "a.parquet")))
    owners = [{owner_of(series.key.resource_id) for series in shard} for shard in shards]
    assert len(owners) > 2
    assert sum(map(len, owners)) == len(set().union(*owners)) == 6


def test_meters_and_times_are_chosen(tmp_path):
    source = source_of(write(rows(1), tmp_path / "a.parquet"), meters=["l*"])
    span = FIRST + 900, FIRST + 3000
    assert streamed(source, *span) == plain(source.read(*span)) != []


def test_a_change_reaches_every_series_once(tmp_path):
    source, seen = source_of(write(rows(0), tmp_path / "a.parquet")), []

    def amend(history):
        seen.extend(series.key for series in history)
        return [series for series in history if series.key.meter == "cpu"]

    assert [each[0].meter for each in streamed(source, amend=amend)] == ["cpu"] * 6
    assert sorted(seen) == [series.key for series in source.read(None, None)]


def test_a_piece_with_no_value_is_passed_over(tmp_path):
    table = rows(0)
    write(table, tmp_path / "a.parquet")
    write(table.filter(table["value"].is_null()), tmp_path / "b.parquet")
    write(table[:0], tmp_path / "c.parquet")
    assert streamed(source_of(tmp_path)) == plain(source_of(tmp_path).read(None, None))
    (tmp_path / "a.parquet").unlink()
    with pytest.raises(TieredError, match="no samples in"):
        streamed(source_of(tmp_path))


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("value", float("inf"), "row 401: the value is infinite"),
        ("timestamp", None, "row 401: the timestamp is empty"),
        ("timestamp", 2 * FIRST, "over 10 years"),
        ("meter", " ", "row 401: meter is empty"),
        ("type", "guage", "row 401: the type cannot be 'guage'"),
        ("unit", "MB", "is in 'MB' here but in 'B' before"),
        ("type", "gauge", "work on 00000002.* is (gauge|delta) here but (gauge|delta) before"),
    ],
)
def test_a_bad_row_is_refused_and_no_temporary_file_is_left(column, cell, message, tmp_path):
    table = rows(0).to_pylist()
    typed = next(row for row in table if row["type"] and row["value"])
    table[400] = typed | {column: cell}
    path = write(pa.Table.from_pylist(table), tmp_path / "a.parquet")
    with pytest.raises(TieredError, match=message):
        streamed(source_of(path), scratch=tmp_path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_scratch_folder_that_is_missing_is_named(tmp_path):
    source = source_of(write(rows(0), tmp_path / "a.parquet"))
    with pytest.raises(TieredError, match=r"^temporary files cannot be kept in .*absent"):
        streamed(source, scratch=tmp_path / "absent")


def test_gnocchi_is_read_in_parts_and_joined_to_files(server, tmp_path):
    Gnocchi(server, None)
    (tmp_path / "old.csv").write_text(
        f"timestamp,resource_id,meter,value\n{OLD - 300},a,memory.usage,7\n{NEW},a,memory.usage,8\n"
    )
    source = source_of(tmp_path, f"gnocchi:{server.url}")
    found = streamed(source)
    asked = [call.body["operations"] for call in server.calls if call.path == "/v1/aggregates"]
    assert {len(each) - 1 for each in asked if each[0] == "metric"} == {1}
    assert [each[-1] for each in found] == [[7, 1, 2], [3]]
    assert found == plain(source.read(None, None))


def test_prometheus_is_read_in_parts(server):
    points = {300 * tick: tick for tick in range(0, 3 * 288, 50)}
    serve(server, ({}, points), ({"resource": "other"}, {600: 1}))
    source, span = source_of(server.url), (START + 300, START + 3 * DAY - 600)
    found = streamed(source, *span)
    assert found == plain(source.read(*span))
    assert found[1][-1] == list(points.values())[1:]


def test_temporary_files_have_no_names_to_be_left_by_a_killed_run(tmp_path):
    path = write(rows(0), tmp_path / "a.parquet")
    with stream_history(source_of(path), None, None, tmp_path) as shards:
        assert len(shards.load()) == 18
        assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(TieredError, match=r"cannot be kept in .*No space left"):
        streamed(source_of(write(rows(0), tmp_path / "a.parquet")))
