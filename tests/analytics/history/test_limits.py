import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.history.files import content as contents
from analytics.history.files import parquet
from ceilometer_tiered.core import TieredError
from tests.support.history.files import T, lines, read, workbook, write

ROWS = f"time,value\n{T},1\n{T + 300},2\n"


def zipped(name, content):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return saved.getvalue()


TOO_MUCH = {
    "a stray zero": (f"{ROWS}0,3\n", ":4: the timestamp is in 1970"),
    "a stray future": (f"{ROWS}2099-01-01,3\n", "to 2099-01-01T00:00:00Z, over 10 years"),
    "a stray alone": (
        f"time,vm,value\n{T},a,1\n{T + 1},a,1\n0,b,1\n",
        ":4: the timestamp is in 1970",
    ),
    "a gzip bomb": (gzip.compress(b"\n" * (4 << 20)), "over 250 times its size"),
    "a zip bomb": (zipped("xl/sheet.xml", b" " * (4 << 20)), "unpacks to over 1 MiB"),
    "a zip of tables": (zipped("h.csv", ROWS), "Unpack it"),
    "nesting past the parser": ("[" * 100_000, "nested too deeply"),
    "nesting": ('{"a":' * 40 + "1" + "}" * 40, "nested over 32 deep"),
    "nested records": ('[{"time": 1, "a":' * 99 + "1" + "}]" * 99, "nested over 32 deep"),
    "nesting in Python": ("{'a':" * 10_000, ":1: is neither JSON nor a sample"),
    "columns": ("time" + ",a" * 20_000 + f"\n{T},1\n", "over 20,000 columns"),
    "keys": (lines(*({"time": T, f"k{i}": 1} for i in range(5000))), "too many different keys"),
    "a long time": (lines({"time": "1." * 500_000, "value": 1}), "is not a timestamp"),
    "digits": (f'{{"time": {T}, "value": {"9" * 5000}}}', "a number too long"),
    "cells": (workbook(s=[{16_384: 1}, *[[1]] * 1300]), "spans over 20,000,000 cells"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_what_would_exhaust_memory_is_refused(tmp_path, monkeypatch, case):
    monkeypatch.setattr(contents, "_RATIO_FLOOR", 1 << 20)
    content, message = TOO_MUCH[case]
    with pytest.raises(TieredError, match=message):
        read(tmp_path / "h", content)


def test_a_stray_time_in_another_file_is_named(tmp_path):
    write(tmp_path / "1.csv", ROWS)
    write(tmp_path / "2.csv", "time,value\n2001-01-01,1\n")
    with pytest.raises(TieredError, match=r"2\.csv, .* from 2001-01-01.* over 10 years"):
        read(tmp_path, resource="a")


def test_parquet_that_stands_for_too_many_rows_is_refused_unread(tmp_path, monkeypatch):
    table = pa.table({"time": pa.repeat(T, 10**6), "value": pa.repeat(1, 10**6)})
    pq.write_table(table, tmp_path / "h.parquet")
    monkeypatch.setattr(parquet, "_ROWS_FLOOR", 1000)
    monkeypatch.setattr(parquet, "_MOST_ROWS_A_BYTE", 10)
    with pytest.raises(TieredError, match="has 1,000,000 rows in only"):
        read(tmp_path)
