"""Two series never come out as one, and one series is not cut up by what merely describes it."""

import json
import os
import random
from datetime import UTC, datetime
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.history.sources import read_history
from ceilometer_tiered.core import TieredError
from tests.support.history.files import T, lines, read, workbook, write

CASES = int(os.environ.get("FUZZ_EXAMPLES", "300"))
PLAIN = "timestamp,resource_id,meter,value"
LABELS = ("scope", "zone", "Rechner", "device", "entity", "host", "name", "id", "cluster", "vm")
TEXTS = (("north", "south", "east"), ("vm-1", "vm-2", "vm-3"), ("a b", "a-b", "c"))
# When a series' points are, by its number.
TIMINGS = {"together": 0, "staggered": 7, "in turn": 3000}


def stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


def fleet(rng):
    """Labels and points. A value is in the hundreds of its series' number, and so shows it."""
    names = rng.sample(LABELS, rng.randint(1, 2))
    texts = [rng.choice(TEXTS)[: rng.randint(2, 3)] for _ in names]
    combinations = list(product(*texts))
    chosen = rng.sample(combinations, rng.randint(2, min(4, len(combinations))))
    shift, count = rng.choice(list(TIMINGS.values())), rng.randint(3, 8)
    shared = rng.choice([{}, {"metric": "load"}, {"metric": "load", "instance": "h:9100"}])
    return [
        (
            shared | dict(zip(names, each, strict=True)),
            [(T + shift * number + 300 * tick, 100 * number + tick + 0.5) for tick in range(count)],
        )
        for number, each in enumerate(chosen)
    ]


def as_rows(series, rng):
    rows = [
        {"time": stamp(time), **labels, "value": value}
        for labels, points in series
        for time, value in points
    ]
    return rng.sample(rows, len(rows))


def as_text(rows, rng):
    headers, separator = rng.sample(list(rows[0]), len(rows[0])), rng.choice(",;\t|")
    cells = [headers, *([str(row[header]) for header in headers] for row in rows)]
    return "\n".join(map(separator.join, cells))


def as_run(points, shape):
    return [
        [list(point) for point in points],
        [{"time": time, "value": value} for time, value in points],
        [{"interval": {"endTime": stamp(t)}, "value": {"doubleValue": v}} for t, v in points],
        {stamp(time): value for time, value in points},
        {"timestamps": [time for time, _ in points], "values": [value for _, value in points]},
    ][shape]


def nested(series, rng, names, shape):
    """Each label in turn becomes keys, or a field beside what is below it."""
    if not names:
        return as_run(series[0][1], shape)
    name, style = names[0], rng.randrange(5)
    wrapper, state = rng.choice(["data", "points", "stuff"]), rng.getstate()
    parts = {}
    for text in dict.fromkeys(labels[name] for labels, _ in series):
        rng.setstate(state)
        parts[text] = nested([s for s in series if s[0][name] == text], rng, names[1:], shape)
    if style == 0:
        return parts
    said = [
        lambda text: {name: text},
        lambda text: {"group": {name: text}},
        lambda text: {"tags": [f"{name}:{text}"]},
        lambda text: {"dims": [{"Name": name, "Value": text}]},
    ][style - 1]
    return [said(text) | {wrapper: below} for text, below in parts.items()]


def write_somehow(folder, series, rng):
    names = rng.sample(list(series[0][0]), len(series[0][0]))
    form = rng.choice(["text", "records", "parquet", "folders", "labels", *["nested"] * 4])
    if form == "text":
        write(folder / "h.csv", as_text(as_rows(series, rng), rng))
    elif form == "records":
        rows = [row | {"about": {names[0]: row.pop(names[0])}} for row in as_rows(series, rng)]
        write(folder / "h.json", rng.choice([rows, lines(*rows)]))
    elif form == "parquet":
        folder.mkdir()
        pq.write_table(pa.Table.from_pylist(as_rows(series, rng)), folder / "h.parquet")
    elif form == "folders":
        template = rng.choice(["{1}/load.csv", "{0}={1}/part-0.csv", "{1}/2024-01-22/load.csv"])
        for text in {labels[names[0]] for labels, _ in series}:
            own = [(dict(labels), points) for labels, points in series if labels[names[0]] == text]
            rows = [{k: v for k, v in row.items() if k != names[0]} for row in as_rows(own, rng)]
            write(folder / template.format(names[0], text), as_text(rows, rng))
    elif form == "labels":
        for number, (labels, points) in enumerate(series):
            write(folder / f"{number}.json", [{"metric": labels, "values": points}])
    else:
        write(folder / "h.json", nested(series, rng, names, rng.randrange(5)))


def test_two_series_never_come_out_as_one(tmp_path):
    were_read = 0
    for seed in range(CASES):
        rng = random.Random(seed)
        write_somehow(folder := tmp_path / str(seed), series := fleet(rng), rng)
        try:
            history = read_history([folder])
        except TieredError as error:
            history, said = [], str(error)
        if not history:
            assert str(folder) in said, seed
            assert "--assume-column" in said, seed
            continue
        were_read += 1
        found = sorted(list(zip(s.times.tolist(), s.values, strict=True)) for s in history)
        assert found == sorted(points for _, points in series), seed
    # Refusing everything would be safe too.
    assert were_read > 0.75 * CASES


def points(value, after=0):
    return [[T + after + 300 * tick, value] for tick in range(3)]


def measures(value):
    return [[stamp(time), 300.0, each] for time, each in points(value)]


def table(header, row, *runs):
    rows = (row.format(time, value, name) for name, run in runs for time, value in run)
    return "\n".join([header, *rows] if header else rows)


def maxima(path, content=None, **dialect):
    return {key: max(each.values()) for key, each in read(path, content, **dialect).items()}


TWO = (("vm-1", points(2)), ("vm-2", points(8)))
EXPORTS = {
    "Gnocchi's groups": [
        {"group": {"id": vm}, "measures": {"measures": {"aggregated": measures(run[0][1])}}}
        for vm, run in TWO
    ],
    "Gnocchi's aggregates with references": {
        "measures": {vm: {"load": {"mean": measures(run[0][1])}} for vm, run in TWO},
        "references": [
            {"id": vm, "started_at": stamp(T), "metrics": {"load": "m"}} for vm, _ in TWO
        ],
    },
    "keys beside the points": {
        "series": [{"metric": "load", "tags": [f"host:{vm}"], "pointlist": run} for vm, run in TWO]
    },
    "a name at two levels": [
        {"name": vm, "metrics": [{"name": "load", "points": run}]} for vm, run in TWO
    ],
    "nested points": [
        {
            "metric": {"type": "load"},
            "resource": {"labels": {"instance_id": vm}},
            "points": [
                {"interval": {"startTime": stamp(T), "endTime": stamp(t)}, "value": {"int64": v}}
                for t, v in run
            ],
        }
        for vm, run in TWO
    ],
    "promtool's dump": table("", '{{__name__="load", job="a b", instance="{2}"}} {1} {0}000', *TWO),
    "OpenMetrics": table("# TYPE load gauge", 'load{{instance="{2}"}} {1} {0}', *TWO) + "\n# EOF",
    "PowerCLI": table("Value,Timestamp,MetricId,Entity,Instance", "{1},{0},load,{2},4000", *TWO),
    "no header, the meter first": table("", "load,{1},{0}000,{2}", *TWO),
    "aligned": table("Time  Host Name  load\n----  ---------  ----", "{0}  {2}  {1}", *TWO),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_keeps_its_series_apart(tmp_path, export):
    assert maxima(tmp_path / "load", EXPORTS[export]) == {("vm-1", "load"): 2, ("vm-2", "load"): 8}


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"labels": ["time", "a", "b"], "data": [[T, 60, 8]]}, {("h", "a"): 60, ("h", "b"): 8}),
        ([[T, 60, 8]], {("h", "column 2"): 60, ("h", "column 3"): 8}),
        ({"values": [[T, T + 1], [2, 8]]}, {("h", "h"): 8}),
        (
            [{"Id": "m1", "Label": "Load", "Timestamps": [T, T + 1], "Values": [2, 8]}],
            {("h", "Load"): 8},
        ),
        (
            [{"id": 2, "points": points(2)}, {"id": 8, "points": points(8, 9000)}],
            {("2", "h"): 2, ("8", "h"): 8},
        ),
    ],
)
def test_numbers_and_ids_in_json_keep_their_roles(tmp_path, document, expected):
    assert maxima(tmp_path / "h", document) == expected


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([{"time": T, "values": [2, 3]}], "the value '2, 3' is not a number"),
        ([points(2), points(8, 9000)], "label=JSON position"),
    ],
)
def test_json_that_does_not_say_whose_values_are_is_refused(tmp_path, document, message):
    with pytest.raises(TieredError, match=message):
        read(tmp_path / "h", document)


def test_aligned_text_may_have_blanks_in_its_cells(tmp_path):
    text = table("Time        Name      Average", "{0}  CPU used  {1}", ("", points(2)))
    assert maxima(tmp_path / "h", text) == {("h", "CPU used"): 2}


def test_a_row_of_aligned_text_that_lacks_a_cell_is_refused(tmp_path):
    with pytest.raises(TieredError, match=":3: the header has 3 cells, but this row has 2"):
        read(tmp_path / "h", f"time        a  b\n{T}  1  2\n{T + 1}     3")


def test_files_that_differ_in_a_date_are_one_series(tmp_path):
    for (vm, _), day in product(TWO, (22, 23)):
        rows = table("epoch,value", "{0}.25,{1}", ("", points(1, (day - 22) * 86400)))
        write(tmp_path / vm / f"used-2024-01-{day}", rows)
    found = {key: len(each) for key, each in read(tmp_path).items()}
    assert found == {("vm-1/used", "used"): 6, ("vm-2/used", "used"): 6}


def test_numbered_folders_are_no_dates(tmp_path):
    for number in (1, 2):
        rows = table("time,value", "{0},{1}", ("", points(number, 9000 * number)))
        write(tmp_path / f"0{number}" / "load.csv", rows)
    assert maxima(tmp_path) == {("01/load", "load"): 1, ("02/load", "load"): 2}


def test_prometheus_series_in_different_files_stay_apart(tmp_path):
    for job, value in (("x", 2), ("y", 8)):
        labels = {"__name__": "up", "instance": "h", "job": job}
        write(tmp_path / f"{job}.json", [{"metric": labels, "values": points(value, 900 * value)}])
    assert maxima(tmp_path) == {("h{job=x}", "up"): 2, ("h{job=y}", "up"): 8}


def test_devices_with_equal_values_are_still_two(tmp_path):
    text = table(f"{PLAIN},disk", "{0},a,m,{1},{2}", ("vda", points(1)), ("vdb", points(1)))
    assert maxima(tmp_path / "h", text) == {("a/vda", "m"): 1, ("a/vdb", "m"): 1}


def test_one_id_is_not_changed_for_the_sake_of_another(tmp_path):
    text = table(f"{PLAIN},disk", "{0},a,m,{1},{2}", ("vda", points(1)), ("vdb", points(1)))
    assert ("b", "m") in read(tmp_path / "h", f"{text}\n{T},b,m,1,vda")


@pytest.mark.parametrize("column", ["host", "state", "unheard_of"])
def test_a_resource_id_outlasts_what_changes_in_its_life(tmp_path, caplog, column):
    runs = ("old", points(1)), ("new", points(2, 900))
    assert maxima(tmp_path / "h", table(f"{PLAIN},{column}", "{0},a,m,{1},{2}", *runs)) == {
        ("a", "m"): 2
    }
    assert f"differ only in '{column}' are read as one series" in caplog.text


@pytest.mark.parametrize(
    ("header", "after"), [("time,host,metric,value,site", 900), (f"{PLAIN},site", 7)]
)
def test_a_doubtful_label_is_refused_with_the_flags_that_settle_it(tmp_path, header, after):
    runs = ("x", points(2)), ("y", points(8, after))
    path = write(tmp_path / "h", table(header, "{0},a,m,{1},{2}", *runs))
    with pytest.raises(TieredError, match=r"differ in 'site': 'x', 'y'.*label=site.*ignore=site"):
        read(path)
    assert maxima(path, columns=(("label", "site"),)) == {("a/x", "m"): 2, ("a/y", "m"): 8}
    assert maxima(path, columns=(("ignore", "site"),)) == {("a", "m"): 8}


@pytest.mark.parametrize(("names", "label"), [(("x/h", "y/h"), "folder"), (("x", "y"), "file")])
def test_namesakes_in_two_places_are_refused_until_the_place_is_a_label(tmp_path, names, label):
    for name, (_, run) in zip(names, TWO, strict=True):
        write(tmp_path / name, table("time,host,load", "{0},web,{1}", ("", run)))
    with pytest.raises(TieredError, match=f"label={label}"):
        read(tmp_path)
    found = maxima(tmp_path, columns=(("label", label),))
    assert found == {("web/x", "load"): 2, ("web/y", "load"): 8}


def test_a_column_of_numbers_can_be_told_to_be_a_label(tmp_path):
    path = write(
        tmp_path / "h", table("time,cpu,idle", "{0},{2},{1}", (0, points(2)), (1, points(8)))
    )
    with pytest.raises(TieredError, match=r"several values at 3 of its 3 times.*label=HEADER"):
        read(path)
    assert maxima(path, columns=(("label", "cpu"),)) == {("0", "idle"): 2, ("1", "idle"): 8}


def test_pages_sheets_and_overlapping_exports_make_one_series(tmp_path):
    def rows(after):
        return [["time", "host", "load"], *([time, "web", 1] for time, _ in points(1, after))]

    pages = ({"host": "web", "next": f"t{at}", "load": points(1, at)} for at in (0, 600))
    write(tmp_path / "pages.json", lines(*pages))
    write(tmp_path / "book.xlsx", workbook(Jan=rows(900), Feb=rows(1800)))
    write(tmp_path / "again.json", json.dumps(rows(1200)))
    assert read(tmp_path) == {("web", "load"): dict.fromkeys(range(0, 2700, 300), 1)}


@pytest.mark.parametrize("column", ["project", "metadata.disk"])
def test_what_describes_a_series_can_tell_namesakes_apart(tmp_path, column):
    runs = (
        (name, [(T + 300 * tick + at, at) for tick in range(9)])
        for name, at in zip("xy", (2, 8), strict=True)
    )
    text = table(f"time,vm,{column},load", "{0},web,{2},{1}", *runs)
    assert maxima(tmp_path / "h", text) == {("web/x", "load"): 2, ("web/y", "load"): 8}


def test_a_label_that_no_file_has_is_refused(tmp_path):
    with pytest.raises(TieredError, match=r"no column is named 'dsk'\. Change it to 'disk'"):
        read(tmp_path / "h", f"{PLAIN},disk\n{T},a,m,1,vda", columns=(("label", "dsk"),))


def gpus(count, stagger):
    rows = (
        f"{T + 300 * tick + stagger * gpu},web,{gpu},{50 + 20 * gpu + tick / 8}"
        for tick in range(10)
        for gpu in range(count)
    )
    return "\n".join(["time,host,gpu,temp", *rows])


@pytest.mark.parametrize(("count", "stagger"), [(2, 7), (2, 100), (8, 1)])
def test_a_wide_tables_number_that_takes_turns_is_not_taken_for_a_meter(tmp_path, count, stagger):
    with pytest.raises(TieredError, match="under 'gpu' take turns") as raised:
        read(tmp_path / "gpus.csv", gpus(count, stagger))

    assert "label=gpu" in raised.value.remedy
    apart = read(tmp_path / "gpus.csv", columns=(("label", "gpu"),))
    assert set(apart) == {(f"web/{gpu}", "temp") for gpu in range(count)}


def test_a_meter_that_cycles_at_an_even_pace_is_read(tmp_path):
    assert set(read(tmp_path / "gpus.csv", gpus(3, 100))) == {("web", "gpu"), ("web", "temp")}
