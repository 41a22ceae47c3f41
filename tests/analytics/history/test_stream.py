"""A streamed history must be the one that the whole-file reader gives."""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from keystoneauth1.session import Session

from analytics.history import Dialect
from analytics.history._streaming import gathering
from analytics.history._streaming import pieces as _stream_pieces
from analytics.history._streaming import rows as _stream_rows
from analytics.history._streaming import servers as _stream_servers
from analytics.history.sources import Workspace, _stream, open_history, stream_history
from ceilometer_tiered.core import Kind, TieredError, owner_of
from ceilometer_tiered.core.times import DAY
from tests.support.history.gnocchi import NEW, OLD, Gnocchi
from tests.support.history.prometheus import START, serve

FIRST = 1_704_067_200


@pytest.fixture(autouse=True)
def in_small_parts(monkeypatch):
    monkeypatch.setattr(_stream, "_MOST_ROWS_READ_WHOLE", 0)
    monkeypatch.setattr(_stream, "_SAMPLES_A_SHARD", 50)
    monkeypatch.setattr(_stream, "_SAMPLES_AMENDED_AT_ONCE", 200)
    monkeypatch.setattr(_stream_pieces, "ROWS_AT_ONCE", 100)
    monkeypatch.setattr(_stream_rows, "ROWS_AT_ONCE", 100)
    monkeypatch.setattr(gathering, "_ROWS_GATHERED_AT_ONCE", 70)
    monkeypatch.setattr(_stream_servers, "_SAMPLES_AT_ONCE", 1)


def source_of(*locations, **options):
    return open_history(list(map(str, locations)), session=Session, **options)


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
    table += [row | {"value": 3 + (row["value"] or 0)} for row in table[31:40:4]]
    return pa.Table.from_pylist(table).take(random.permutation(len(table)))


def write(table, path):
    pq.write_table(table, path, row_group_size=64)
    return path


@pytest.mark.parametrize("order", [None, "timestamp", "resource_id"])
@pytest.mark.parametrize("seed", [0, 1])
def test_rows_in_any_order_give_the_same_series_and_warnings(seed, order, tmp_path, caplog):
    table = rows(seed).sort_by(order) if order else rows(seed)
    write(table[:300], tmp_path / "a.parquet")
    write(table[300:].drop_columns("project_id"), tmp_path / "b.parquet")
    (tmp_path / "notes.txt").touch()
    whole = plain(source_of(tmp_path).read(None, None))
    said = sorted(caplog.messages)
    caplog.clear()
    assert streamed(source_of(tmp_path)) == whole
    assert sorted(caplog.messages) == said
    assert {str(each[2]) for each in whole} == {"cumulative", "delta", "gauge"}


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


def test_small_files_share_temporary_files(tmp_path, monkeypatch):
    written, write_runs = [], _stream_rows._write_runs
    monkeypatch.setattr(_stream_rows, "_write_runs", lambda *a: written.append(1) or write_runs(*a))
    table = rows(1)
    for at in range(0, 200, 10):
        part = table[at : at + 10]
        write(part.drop_columns("project_id") if at % 20 else part, tmp_path / f"{at:03}.parquet")
    assert streamed(source_of(tmp_path)) == plain(source_of(tmp_path).read(None, None))
    assert len(written) == 2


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
        streamed(source_of(path), place=Workspace(scratch=tmp_path))
    assert list(tmp_path.iterdir()) == [path]


def test_a_scratch_folder_that_is_missing_is_named(tmp_path):
    source = source_of(write(rows(0), tmp_path / "a.parquet"))
    with pytest.raises(TieredError, match=r"temporary files cannot be kept in .*absent"):
        streamed(source, place=Workspace(scratch=tmp_path / "absent"))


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


def test_prometheus_is_read_in_windows(server):
    points = {300 * tick: tick for tick in range(0, 3 * 288, 50)}
    serve(server, ({}, points), ({"resource": "other"}, {600: 1}))
    source, span = source_of(server.url), (START + 300, START + 3 * DAY - 600)
    found = streamed(source, *span)
    windows = [call.query for call in server.calls if "label" in call.path]
    assert max(int(each["end"]) - int(each["start"]) for each in windows) == DAY
    assert found == plain(source.read(*span))
    assert found[1][-1] == list(points.values())[1:]


def outcome_of(read, caplog):
    caplog.clear()
    try:
        return read(), sorted(caplog.messages)
    except TieredError as error:
        return error.cause


SERIES = {"resource_id": ["a", "b"] * 20, "meter": ["load"] * 40}


@pytest.mark.parametrize(
    "dialect",
    [
        Dialect(),
        Dialect(resource="vm", meter="heat", zone=ZoneInfo("Asia/Tokyo"), sheets=("May",)),
        Dialect(kinds=(("lo*", Kind.DELTA), ("nothing", Kind.GAUGE))),
        Dialect(columns=(("project_id", "meter"),)),
    ],
)
@pytest.mark.parametrize(
    ("folder", "labels"),
    [
        ("plain", SERIES),
        ("plain", SERIES | {"type": ["m1.small"] * 40}),
        ("plain", {"resource_id": SERIES["resource_id"]}),
        ("meter=other/project_id=p%201/type=delta/day=3", SERIES),
        ("metric=load", {"resource_id": SERIES["resource_id"]}),
        ("host=vm", {"meter": SERIES["meter"], "device": ["vda", "vdb"] * 20}),
    ],
)
def test_assumptions_and_partitions_count_as_in_a_whole_file(
    folder, labels, dialect, tmp_path, caplog
):
    (tmp_path / folder).mkdir(parents=True)
    times = pa.array(FIRST + np.arange(40) // 2 * 300, pa.timestamp("s"))
    table = pa.table({"timestamp": times, "value": np.arange(40) % 7, **labels})
    write(table, tmp_path / folder / "part-0.parquet")
    source = source_of(tmp_path, dialect=dialect)
    whole = outcome_of(lambda: plain(source.read(None, None)), caplog)
    assert outcome_of(lambda: streamed(source), caplog) == whole
