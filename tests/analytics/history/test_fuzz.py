"""Whatever a file holds, it gives sound history or an error with a remedy."""

import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.history.sources import read_history
from ceilometer_tiered.core import TieredError
from tests.support.history.exports import DOCUMENTS, SADF
from tests.support.history.files import AT, T, read, write
from tests.support.history.tables import TABLES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
fuzz = settings(
    derandomize=not EXAMPLES, deadline=None, max_examples=EXAMPLES or 100, database=None
)

SAMPLE = {"name": "m", "volume": 1, "resource_id": "a", "timestamp": AT[0], "type": "gauge"}
SEEDS = [
    each if isinstance(each, str) else json.dumps(each)
    for each, _ in [*TABLES.values(), *DOCUMENTS.values()]
    if not isinstance(each, bytes)
] + [SADF, f"{SAMPLE | {'resource_metadata': {'a': [1]}}}\n" * 2, json.dumps(SAMPLE)]
WORDS = [
    *AT, "time", "date", "value", "values", "metric", "name", "volume", "resource_id", "type",
    "unit", "granularity", "columns", "data", "index", "tags", "metadata", "resource_metadata",
    "timestamp", "0", "", " ", "12:00", "1,5", "1e999", "NaN", "1/2/24", "Total", "5%", "\ud800",
]  # fmt: skip
JUNK = st.sampled_from([*"\"',;|\n\t #{}[]:-.9é\0", *WORDS[:-1]])
JSON = st.recursive(
    st.sampled_from([*WORDS, None, True, T, 1.5, -1, 2**64 - 1, 10**400, float("inf")]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4)
    ),
    max_leaves=10,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "h.txt"


def check(path, content):
    try:
        history = read_history([write(path, content)])
    except TieredError as error:
        history, said = [], (error.cause, error.remedy)
    assert history or all(said)
    for series in history:
        assert all(series.key)
        assert (np.diff(series.times) > 0).all()
        assert np.isfinite(series.values).all()


@fuzz
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 12), JUNK), min_size=1, max_size=3),
)
def test_damaged_text(path, text, edits):
    for place, cut, junk in edits:
        at = place % (len(text) + 1)
        text = text[:at] + junk + text[at + cut :]
    check(path, text)


def grafted(value, way, graft):
    if not way or not value or not isinstance(value, list | dict):
        return graft
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key, copy = keys[way[0] % len(keys)], value.copy()
    copy[key] = grafted(value[key], way[1:], graft)
    return copy


@fuzz
@given(
    st.sampled_from([SAMPLE, *(d for d, _ in DOCUMENTS.values() if not isinstance(d, str))]),
    st.lists(st.integers(0, 5), max_size=6),
    JSON,
)
def test_json_with_a_part_replaced(path, document, way, graft):
    check(path, json.dumps(grafted(document, way, graft)))


@fuzz
@given(st.lists(st.lists(st.sampled_from([*WORDS[:-1], str(T)]), max_size=4), max_size=4))
def test_rows_of_likely_words(path, rows):
    check(path, "time;" + "\n".join(map(";".join, rows)) + f"\n{T};1")


@settings(fuzz, max_examples=EXAMPLES or 40)
@given(
    st.lists(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=2), min_size=1, max_size=4),
    st.sampled_from([",", ";", "\t", " | ", "  "]),
    st.sampled_from([1, 10**3, 10**6, 10**9]),
)
def test_a_wide_table_is_read_back(path, rows, separator, ticks):
    cells = [["time", "x", "y"], *([(T + i) * ticks, *row] for i, row in enumerate(rows))]
    text = "\n".join(separator.join(map(str, row)) for row in cells)
    columns = zip("xy", zip(*rows, strict=True), strict=True)
    assert read(path, text) == {("h", name): dict(enumerate(each)) for name, each in columns}
