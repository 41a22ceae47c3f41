"""A long file, read in blocks and through temporary files, gives what it gives when read whole."""

import gzip
import json
from datetime import UTC, datetime

import pytest

from analytics.history import spill
from analytics.history.files import content as contents
from analytics.history.files import documents, intake
from analytics.history.sources import HistorySource, stream_history
from ceilometer_tiered.core import TieredError
from tests.support.history.files import T, lines, read, write

# From 1 February, so that only later blocks tell the day from the month.
TIMES = [datetime.fromtimestamp(T + (240 + 4 * i) * 3600, UTC) for i in range(80)]
SAMPLES = [(at, vm, (i + len(vm)) / 4) for i, at in enumerate(TIMES) for vm in ("a", "bé", "ccc")]


def long(row="{0:%FT%TZ},{1},load,{2}", header="timestamp,resource_id,meter,value"):
    return "\n".join([header, *(row.format(*each) for each in SAMPLES)]) + "\n"


def records(make):
    return lines(*(make(at.isoformat(), vm, value) for at, vm, value in SAMPLES))


def with_late_commas(index, at):
    return f"{at:%FT%TZ};a;{'1.234' if index < 40 or index > 45 else '1.234,5'}\n"


FLAT = records(lambda at, vm, value: {"time": at, "vm": vm, "value": value})
FORMS = {
    "plain": long(),
    "packed": gzip.compress(long().encode()),
    "saved on Windows": ("\ufeff" + long().replace("\n", "\r\n")).encode(),
    "in Windows-1252": long().encode("cp1252"),
    "in UTF-16": long().encode("utf-16"),
    "titles and totals": f"Export\n\n{long()}Total,,,7\n",
    "joined": long() + long(),
    "ruled": long("| {0:%FT%TZ} | {1} | {2} |", "| time | vm | value |\n|---|---|---|"),
    "blanks": long("{0:%F %T}  {1}  {2}", "time vm value"),
    "cells of several lines": long('{0:%FT%TZ},{1},{2},"x\ny\nz"', "time,vm,value,metadata.note"),
    "days first": long("{0:%d/%m/%Y %H:%M},{1},{2}", "time,vm,value"),
    "decimal commas late": "time;vm;value\n" + "".join(map(with_late_commas, range(80), TIMES)),
    "a column that fills late": "time,vm-1,vm-2\n"
    + "".join(f"{at:%FT%TZ},1,{i if i > 60 else ''}\n" for i, at in enumerate(TIMES)),
    "granularities": long(
        "{0:%FT%TZ},{1},3600,9\n{0:%FT%TZ},{1},60,{2}", "time,vm,granularity,value"
    ),
    "label sets": 'time,"{counter=m,resource=a,pod=1}","{counter=m,resource=a,pod=2}"\n'
    + "".join(f"{at:%FT%TZ},{i // 2 * 2},{(i + 1) // 2 * 2 - 1}\n" for i, at in enumerate(TIMES)),
    "flat JSON Lines": FLAT,
    "JSON Lines cut short": FLAT + '{"time": "2024',
    "JSON Lines with no zone": FLAT.replace("+00:00", ""),
    "nested JSON Lines": records(lambda at, vm, n: {"ts": at, "tags": {"vm": vm}, "value": n}),
    "nested JSON Lines of one series": lines(
        *({"ts": at.isoformat(), "fields": {"load": 1}} for at in TIMES)
    ),
    "Ceilometer's": records(
        lambda at, vm, n: {"timestamp": at, "resource_id": vm, "name": "m", "volume": n}
    ),
    "a JSON document": json.dumps([json.loads(line) for line in FLAT.splitlines()], indent=1),
}


@pytest.fixture
def shrink(monkeypatch):
    def shrink():
        monkeypatch.setattr(contents, "_BLOCK", 400)
        monkeypatch.setattr(intake, "_MOST_BLOCKS_WAITING", 100)
        monkeypatch.setattr(spill, "_MOST_IN_MEMORY", 60)
        monkeypatch.setattr(spill, "_ROWS_AT_ONCE", 50)

    return shrink


def plain(history):
    return {s.key: (s.facts, s.kind, list(s.times), list(s.values)) for s in history}


@pytest.mark.parametrize("form", FORMS)
def test_blocks_give_the_same_series_and_warnings(form, tmp_path, caplog, shrink):
    def warnings():
        said = set(caplog.messages)
        caplog.clear()
        return {each for each in said if "1252" not in each}

    source = HistorySource([str(write(tmp_path / "h", FORMS[form]))], session=pytest.fail)
    whole, said = plain(source.read(None, None)), warnings()
    assert sum(len(each[2]) for each in whole.values()) >= len(TIMES)
    shrink()
    assert plain(source.read(None, None)) == whole
    with stream_history(source, None, None) as shards:
        assert plain(series for part in shards.map(list, "") for series in part) == whole
    if "late" not in form:
        assert warnings() == said


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (long() + "2024-03-01,a,load,x\n", ":242: the value 'x'"),
        (long() + "2024-03-01,a\n" + long(), ":242: the header has 4 cells"),
        (FLAT + "\n" + lines({"time": "soon", "vm": "a", "value": 1}), ":242: 'soon' is not"),
        (FLAT + '{"time": 1,\n' + FLAT, ":241: not valid JSON"),
        (long() + "x" * 3000, "has a line of over"),
    ],
    ids=range(5),
)
def test_errors_name_the_line_in_the_file(content, message, tmp_path, shrink, monkeypatch):
    shrink()
    monkeypatch.setattr(contents, "_LONGEST_LINE", 2000)
    with pytest.raises(TieredError, match=message):
        read(tmp_path / "h", content)


@pytest.mark.parametrize("waiting", [0, 100])
@pytest.mark.parametrize("cells", [("1.234", "1,234"), ("1,234", "1.234")])
def test_a_guessed_decimal_point_settles_no_comma(cells, waiting, tmp_path, shrink, monkeypatch):
    shrink()
    monkeypatch.setattr(intake, "_MOST_BLOCKS_WAITING", waiting)
    rows = "".join(f"{T + index};{cells[index // 100]}\n" for index in range(200))
    with pytest.raises(TieredError, match="the comma in '1,234' could mark"):
        read(tmp_path / "h", f"time;value\n{rows}")


def test_a_decimal_comma_is_refused_once_points_have_been_guessed(tmp_path, shrink, monkeypatch):
    shrink()
    monkeypatch.setattr(intake, "_MOST_BLOCKS_WAITING", 1)
    with pytest.raises(TieredError, match=r":42: the value '1\.234,5' is not a number"):
        read(tmp_path / "h", FORMS["decimal commas late"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_only_what_is_read_whole_has_a_largest_size(pack, tmp_path, shrink, monkeypatch):
    shrink()
    monkeypatch.setattr(documents, "LARGEST_DOCUMENT", 1000)
    assert len(read(tmp_path / "h", pack(FLAT.encode()))) == 3
    with pytest.raises(TieredError, match="in a form that has to be read whole"):
        read(tmp_path / "h", pack(FORMS["a JSON document"].encode()))
