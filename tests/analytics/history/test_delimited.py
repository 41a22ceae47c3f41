import bz2
import csv
import gzip
import io
import lzma
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.history.request import Dialect
from analytics.history.sources import read_history
from ceilometer_tiered.core import TieredError

HEADER = "timestamp,resource_id,meter,value"
CLEAN = f"{HEADER}\n2024-01-22T00:00:00Z,café,m,1234.5\n2024-01-22T00:05:00Z,café,m,-2\n"
T = 1705881600


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("delimited") / "h.csv"

    def read(content, **dialect):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return {
            series.key.resource_id: dict(zip(series.times, series.values, strict=True))
            for series in read_history([path], Dialect(**dialect))
        }

    return read


def with_values(*values):
    rows = (f"{T + index}\ta\tm\t{value}" for index, value in enumerate(values))
    return "\n".join([HEADER.replace(",", "\t"), *rows])


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "title": "Export, January\n\n,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "remarks": CLEAN + "# 2024-01-22T00:10:00Z,café,m,9\n#end\n",
    "joined exports": CLEAN.encode("utf-8-sig") * 2,
    "padded": CLEAN.replace(",", " ,  ").replace("café", '"café"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": CLEAN.replace("5\n", "5,\n").replace("2\n", "2,\n"),
    "header in words": CLEAN.replace(HEADER, "Time Stamp,Resource ID,METER,Value"),
    "note over two lines": CLEAN.replace("value", "value,note").replace(".5", '.5,"a, b\n1 c"'),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED[form]) == {"café": {T: 1234.5, T + 300: -2}}


def test_a_packed_file_can_come_through_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, SAVED["gzip"])
    os.close(writing)
    with os.fdopen(reading):
        [series] = read_history([Path(f"/dev/fd/{reading}")])
    assert series.values.tolist() == [1234.5, -2]


def test_ids_stay_text(read):
    ids = ["007", "7", "1e5", "100000", "NA", "null", "true", "#1"]
    rows = "".join(f"{T},{each},m,1\n" for each in ids)
    assert set(read(f"{HEADER}\n{rows}")) == set(ids)


@pytest.mark.parametrize(
    "rows",
    [
        f'{T},a,m,1,"p\n{T},b,m,1,p\n{T},c,m,1,p\n',
        f'{T},a,m,1,"p\n{T},b,m,1,p"\n{T},c,m,1,p\n',
        f'{T},"a,m,1,p\n{T},b",m,1,p\n',
        f'{T},"a,m,1,p\n{T},b,m,1,p\n',
        f'{T},a,m,1,"p\n' + f"{T},b,m,1,p\n" * 10_000,
    ],
    ids=["to the end", "to the next quote", "between ids", "from an id", "a long way"],
)
@pytest.mark.parametrize("last", ["project_id", "metadata.name", "ignored"])
def test_an_unclosed_quote_never_swallows_rows(read, last, rows):
    with pytest.raises(TieredError, match=r"h\.csv:3: a quote in this row is not closed"):
        read(f"{HEADER},{last}\n{T},z,m,1,p\n{rows}")


@pytest.mark.parametrize(
    ("before", "line"),
    [("", 4), ("\n\n", 6), (",,,,\n", 5), (" \n# hello\n", 6), (f'{T},a,m,1,"x\ny"\n', 6)],
)
def test_an_error_names_the_line_that_an_editor_shows(read, before, line):
    with pytest.raises(TieredError, match=rf"h\.csv:{line}: the value 'oops'"):
        read(f"Title\n\n{HEADER},note\n{before}{T},b,m,oops,\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no samples in"),
        (f"{HEADER},Value\n{T},a,m,1,2", ":1: two columns are named 'value'"),
        (f"{HEADER}\n{T},a,m,12,5", ":2: the header has 4 cells, but this row has 5"),
        (f"{HEADER},project_id\n{T},a,m,1,\n{T},b,m,12,5,", ":3: the header has 5 cells"),
        (f"{HEADER}\n{T},a,m,1\n{T},a", ":3: the header has 4 cells, but this row has 2"),
        (f"{HEADER}\n{T},,m,1", ":2: resource_id is empty"),
        (f"{HEADER}\n,a,m,1", ":2: the timestamp is empty"),
        (f"{CLEAN}timestamp,meter,resource_id,value\n{T},m,a,1", ":4: another table starts here"),
        (f"{HEADER},type\n{T},a,m,1,guage", ":2: .* Change it to 'gauge' if"),
        (b"PK\x03\x04\0\0", "cannot be read as a workbook"),
        (b"\x28\xb5\x2f\xfd", "is packed with zstd"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "is damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(TieredError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1,234", "0,5"], None, [1234e-3, 0.5]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["1.234", "1.234.567"], None, [1234, 1234567]),
        (["1 234,5", "\u22121e3"], None, [1234.5, -1000]),
        (["1,234"], "point", [1234]),
        (["1,234"], "comma", [1.234]),
        (["1.234"], "comma", [1234]),
        (["", "NaN", "n/a", "-", "0"], None, [0]),
    ],
)
def test_the_decimal_mark_is_found_from_the_column(read, cells, decimal, values):
    assert list(read(with_values(*cells), decimal=decimal)["a"].values()) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "1,234"], ":3: the comma in '1,234' .* Pass --decimal"),
        (["1,5", "2.5"], ":3: the value '2.5' is not a number with a decimal comma"),
        (["12 3456"], "not a number"),
        (["900 MB", "1 GB"], ":3: m is in 'GB' here but in 'MB'"),
        (["inf"], "infinite"),
    ],
)
def test_a_doubtful_value_is_refused(read, cells, message):
    with pytest.raises(TieredError, match=message):
        read(with_values(*cells))


@pytest.mark.parametrize(("other", "warned"), [("12", True), ("12.5", False)])
def test_a_point_that_could_mark_thousands_is_mentioned(read, caplog, other, warned):
    assert read(with_values("1.234", other).replace("\t", ";"))["a"][T] == 1.234
    assert ("--decimal comma" in caplog.text) == warned


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(
        st.text("a0,;\"' #é", min_size=1).filter(lambda name: name == name.strip()),
        st.floats(allow_nan=False, allow_infinity=False),
        min_size=1,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_what_a_csv_writer_wrote_is_read_back(read, values, separator, quoting):
    text = io.StringIO()
    rows = [HEADER.split(","), *([T, name, "m", value] for name, value in values.items())]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    assert read(text.getvalue()) == {name: {T: value} for name, value in values.items()}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text('",;\n\t #1e.-Z', max_size=4))
def test_damage_gives_history_or_a_remedy(read, at, cut, junk):
    try:
        outcome = read(CLEAN[:at] + junk + CLEAN[at + cut :])
    except TieredError as error:
        outcome = error.remedy
    assert outcome
