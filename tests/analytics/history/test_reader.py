from zoneinfo import ZoneInfo

import pytest

from analytics.history.request import Dialect
from analytics.history.sources import read_history
from ceilometer_tiered.core import TieredError

T = 1705881600


@pytest.fixture
def read(tmp_path):
    """Each file is rows of seconds after T, resource, meter, value and the extra column."""

    def read(*files, extra="note"):
        for number, rows in enumerate(files):
            lines = [",".join(map(str, (T + after, *rest))) for after, *rest in rows]
            header = f"timestamp,resource_id,meter,value,{extra}"
            (tmp_path / f"{number}.csv").write_text("\n".join([header, *lines]))
        return read_history([tmp_path])

    return read


def test_overlapping_unsorted_files_make_one_series(read, caplog):
    [series] = read([(9, "a", "m", 3), (0, "a", "m", 1)], [(5, "a", "m", 2), (9, "a", "m", 3)])
    assert ((series.times - T).tolist(), series.values.tolist()) == ([0, 5, 9], [1, 2, 3])
    assert not caplog.text


def test_a_rare_clash_is_a_gap_and_neither_value_is_chosen(read, caplog):
    [series] = read([(after, "a", "m", 5) for after in range(200)] + [(0, "a", "m", 1)])
    assert (series.times - T).tolist() == list(range(1, 200))
    assert "count as gaps: 1, the first for m on a at 2024-01-22T00:00:00Z" in caplog.text


def test_more_clashes_are_refused_with_both_files(read):
    with pytest.raises(TieredError, match=r"0\.csv: with .*1\.csv, m on a has several values"):
        read([(0, "a", "m", 5), (5, "a", "m", 5)], [(0, "a", "m", 1)])


def test_rounded_timestamps_are_refused(read):
    with pytest.raises(TieredError, match="rounded"):
        read([(0, "a", "m", value) for value in range(4)])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([[(0, "a", "m", 1, "MB"), (5, "a", "m", 1, "GB")]], "0.csv:3: m is in 'GB' here but in"),
        ([[(0, "a", "m", 1, "MB"), (0, "b", "m", 1, "GB")]], "0.csv:3: .* 'MB' before"),
        ([[(0, "a", "m", 1, "MB")], [(0, "b", "m", 1, "GB")]], "1.csv:2: .* 'MB' in .*0.csv"),
    ],
)
def test_a_meter_cannot_have_two_units(read, files, message):
    with pytest.raises(TieredError, match=message):
        read(*files, extra="unit")


def test_empty_units_gaps_and_other_meters_are_no_clash(read):
    rows = [(0, "a", "m", 1, "B"), (1, "a", "m", 1), (2, "a", "m", "", "?"), (0, "a", "n", 1, "s")]
    assert [len(series.times) for series in read(rows, extra="unit")] == [2, 1]


def test_units_that_differ_in_case_alone_get_a_warning(read, caplog):
    read([(0, "a", "m", 1, "MB"), (1, "a", "m", 1, "mb")], extra="unit")
    assert "m is in both 'MB' and 'mb'" in caplog.text


def test_a_series_cannot_have_two_types(read):
    with pytest.raises(TieredError, match=":3: m on a is delta here but gauge before"):
        read([(0, "a", "m", 1, "gauge"), (1, "a", "m", 1, "delta")], extra="type")


def test_a_series_without_a_type_takes_its_meters(read):
    history = read([(0, "a", "m", 1, "counter"), (0, "b", "m", 1)], extra="type")
    assert [series.kind for series in history] == ["cumulative", "cumulative"]


@pytest.mark.parametrize(
    ("meter", "values", "kind", "warning"),
    [
        ("cpu", [1, 2, 3], "cumulative", "as in stock Ceilometer"),
        ("cpu", [0, 0, 0], "cumulative", "as in stock Ceilometer"),
        ("cpu", [*range(20), *range(20)], "cumulative", "as in stock Ceilometer"),
        ("cpu", [5, 9, 4, 7], "gauge", "often falls"),
        ("own", range(30), "gauge", "only climbs"),
    ],
)
def test_a_guessed_type_is_announced(read, caplog, meter, values, kind, warning):
    [series] = read([(after, "a", meter, value) for after, value in enumerate(values)])
    assert series.kind == kind
    assert warning in caplog.text


def test_the_newest_project_wins(read):
    files = [(5, "a", "m", 1, "new"), (9, "a", "m", 1)], [(0, "a", "m", 1, "old")]
    assert read(*files, extra="project_id")[0].facts.project_id == "new"


def test_the_hour_that_clocks_repeat_is_a_gap(tmp_path):
    rows = [f"2024-10-27 0{hour}:00,a,m,{value}" for value, hour in enumerate([1, 2, 2, 3])]
    (tmp_path / "h.csv").write_text("\n".join(["timestamp,resource_id,meter,value", *rows]))
    [series] = read_history([tmp_path], Dialect(ZoneInfo("Europe/Amsterdam")))
    assert series.values.tolist() == [0, 3]


def test_what_a_folder_leaves_out_is_named(read, tmp_path, caplog):
    (tmp_path / "book.pdf").touch()
    (tmp_path / ".hidden.csv").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(read([(0, "a", "m", 1)])) == 1
    assert [record.args[0].name for record in caplog.records] == ["book.pdf", "loop"]
