from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from analytics.history.files.times import SECOND, UNKNOWN, TimeParser
from analytics.history.request import CellError

T = 1705928700  # 2024-01-22T13:05:00Z
AMSTERDAM = ZoneInfo("Europe/Amsterdam")


def parse(column, zone=None, date_order=None):
    notices = []
    times = TimeParser(zone, date_order, notices.append).parse(pa.array(column))
    return (times // SECOND).tolist(), " ".join(notices)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-22T13:05:00.999999999Z",
        "2024-01-22 18:35:00+0530",
        "2024-01-22 13:05:00 UTC",
        "2024-01-22 15:05:00 GMT+02",
        "Mon Jan 22 2024 14:05:00 GMT+0100",
        "Mon, 22 Jan 2024 13:05:00 GMT",
        "2024-01-22 14:05:00 CET",
        "1705928700",
        "1705928700,5",
        "1705928700000",
        T,
        T + 0.5,
        T * 10**6,
        T * 10**9,
    ],
)
def test_an_exact_time_is_read_without_a_word(cell):
    assert parse([cell]) == ([T], "")


@pytest.mark.parametrize(
    "column",
    [
        ["2024-01-22 13:05"],
        ["2024/01/22 13:05"],
        ["22.01.2024 13:05"],
        ["1/22/2024 1:05 PM"],
        ["202401221305"],
        ["20240122130500"],
        ["45313.545138889"],
        pa.array([T * 10**9 + 5], pa.timestamp("ns")),
    ],
)
def test_a_time_without_a_zone_is_utc_unless_one_is_assumed(column):
    seconds, notices = parse(column)
    assert seconds == [T]
    assert "--assume-zone" in notices
    assert parse(column, zone=AMSTERDAM)[0] == [T - 3600]


def test_a_wall_clock_time_that_is_repeated_or_skipped_is_unknown():
    cells = ["2024-10-27 01:55", "2024-10-27 02:30", "2024-10-27 03:00", "2024-03-31 02:30"]
    seconds, notices = parse(cells, zone=AMSTERDAM)
    assert seconds == [1729986900, UNKNOWN, 1729994400, UNKNOWN]
    assert "on 2024-10-27 count as gaps" in notices


def test_an_assumed_zone_explains_its_abbreviations():
    assert parse(["2024-01-22 07:05 CST"], zone=ZoneInfo("America/Chicago"))[0] == [T]


def test_one_clear_date_settles_the_order_of_day_and_month():
    assert parse(["02/01/2024", "22/01/2024"])[0] == [1704153600, 1705881600]
    assert parse(["02/01/2024"], date_order="mdy")[0] == [1706745600]


@pytest.mark.parametrize(("cell", "notice"), [("24-01-22", "year last"), (20240122, "year 2000")])
def test_a_doubtful_reading_is_mentioned(cell, notice):
    assert notice in parse([cell])[1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["02/01/2024"], "--date-order"),
        (["Tue 02/01/2024"], "--date-order"),
        (["13:05 02/01/2024"], "--date-order"),
        (["22/01/2024", "01/22/2024"], "the same way"),
        (["2024-01-22 13:05 CST"], "not a timestamp.*--assume-zone"),
        (["13:05"], "not a timestamp"),
        (["1969-12-31"], "not in 1970 to 2199"),
        ([T, None], "empty"),
        ([float("nan")], "NaN"),
    ],
)
def test_an_unclear_time_is_refused(cells, message):
    with pytest.raises(CellError, match=message):
        parse(cells)
