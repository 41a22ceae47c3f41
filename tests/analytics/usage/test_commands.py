"""`tierctl usage`, on files, on the database, and against the real API on a loopback port."""

import csv
import io
import json
import threading
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from ceilometer.event.models import Event, Trait
from ceilometer.publisher.file import FilePublisher
from ceilometer.sample import Sample
from oslo_config import cfg
from werkzeug.serving import make_server

from ceilometer_tiered.core.times import format_time
from tests.support.cli import (
    error_of,
    invoke,
    json_of,
    no_service,  # noqa: F401
    output_of,
)
from tests.support.service.api import site_with_api
from tests.support.service.usage import FEBRUARY, JANUARY, configured, sample, series


@pytest.fixture
def site(tmp_path, monkeypatch, no_service):  # noqa: F811
    site = site_with_api(tmp_path)
    server = make_server("127.0.0.1", 0, site.app)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("TIERED_URL", f"http://127.0.0.1:{server.port}")
    yield site
    server.shutdown()


def history(path, values, start=JANUARY, step=600, kind=None):
    rows = [
        f"{format_time(start + index * step)},vm,m,{value}" + (f",{kind}" if kind else "")
        for index, value in enumerate(values)
    ]
    path.write_text("\n".join(["timestamp,resource_id,meter,value" + ",type" * bool(kind), *rows]))
    return path


def computed(path, calculation, period="hour", *more):
    rows = json_of(
        "usage", "compute", path, "--calculation", calculation, "--period", period, *more
    )
    return [(row["period_start"], row["quantity"]) for row in rows]


@pytest.mark.parametrize("kind", [None, "cumulative", "gauge"])
def test_compute_counts_a_reset_whatever_the_type(tmp_path, kind):
    path = history(tmp_path / "h.csv", [0, 10, 20, 30, 0, 20, 30], kind=kind)

    assert computed(path, "increase") == [("2024-01-01T00:00:00Z", 60)]


def test_compute_keeps_large_counters_and_decimals_exact(tmp_path):
    large = history(tmp_path / "large.csv", [2**63 + 1, 2**63 + 2, 2**63 + 4])
    small = history(tmp_path / "small.csv", [0.1, 0.2])

    assert [computed(large, name)[0][1] for name in ("increase", "last")] == [3, 2**63 + 4]
    assert computed(small, "sum")[0][1] == 0.3
    options = ("--calculation", "max", "--period", "day")
    assert str(2**63 + 4) in output_of("usage", "compute", large, *options)


def test_compute_shares_an_interval_at_midnight_in_the_billing_zone(tmp_path):
    path = history(tmp_path / "h.csv", [0, 100], start=FEBRUARY - 3600 - 150)

    assert computed(
        path, "increase", "month", "--time-zone", "Europe/Paris", "--factor", "1/5"
    ) == [
        ("2023-12-31T23:00:00Z", 5),
        ("2024-01-31T23:00:00Z", 15),
    ]
    options = ("--calculation", "intergal", "--period", "day")
    assert "Change it to 'integral'" in error_of("usage", "compute", path, *options)


def test_show_groups_and_filters_in_cloudkittys_words(books):
    books.charge("sum")
    books.feed(sample(JANUARY, n, resource=f"vm{n}", project="pqr"[n % 3]) for n in range(6))
    asked = "begin=2024-01-01T00:00Z&groupby=type,project_id&filters=project_id:q,project_id:r"

    page = books.site.app.test_client().get(f"/v1/usage?{asked}&limit=1&offset=1").json
    shown = invoke("usage", "show", "--begin", "2024-01", "--groupby", "project", "--limit", 2)

    assert (page["total"], page["items"][0]["project_id"], page["items"][0]["quantity"]) == (
        2,
        "r",
        7,
    )
    assert "These are 2 of 3 totals" in shown.stdout
    assert json_of("usage", "show", "--begin", "2024-01")[0]["quantity"] == 15
    assert json_of("usage", "show") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("show", "--begin", "January"), "'January' is not a time"),
        (("show", "--begin", "9999-12-31"), "is not a time"),
        (("show", "--begin", "2024-02", "--end", "2024-01"), "'end' is not after 'begin'"),
        (("export", "--groupby", "projcet"), "Change it to 'project_id'"),
        (("show", "--filter", "p"), "Write it like project_id:ID"),
        (("close", "2024-01-15"), "is not a month"),
        (("close", "../status"), "is not a month"),
        (("close", "2024-02", "--force"), "has not ended"),
    ],
)
def test_a_bad_request_says_what_to_write(books, arguments, cause):
    assert cause in error_of("usage", *arguments)


def test_export_keeps_tenants_text_as_text_and_quantities_as_numbers(books, tmp_path):
    books.charge("sum")
    names = ["=1+1", " @SUM(A1)", "a;-2", 'b,"c"\n+d', "plain-é"]
    books.feed(sample(JANUARY, -(2**60) - 1, resource=name) for name in names)

    output_of("usage", "export", "--begin", "2024-01", "--groupby", "id", "-o", tmp_path / "u.csv")

    rows = list(csv.DictReader(io.StringIO((tmp_path / "u.csv").read_bytes().decode())))
    safe = {"'=1+1", "' @SUM(A1)", "a;'-2", 'b,"c"\n\'+d', "plain-é"}
    assert {row["resource_id"] for row in rows} == safe
    assert {row["quantity"] for row in rows} == {str(-(2**60) - 1)}


def test_close_previews_coverage_and_then_records_who_closed(books):
    books.charge("sum")
    books.feed([*series(JANUARY, [1] * 32, step=450), "odd"])
    books.site.now = FEBRUARY

    assert "Not ready: its grace period" in output_of("usage", "close", "2024-01", "--dry-run")
    refused = invoke("usage", "close", "2024-01")
    assert (refused.status, "m, sum: 1 series, 100.00% covered" in refused.stderr) == (1, True)
    closing = json_of("usage", "close", "2024-01", "--force", "--yes")["closing"]

    assert (closing["closed_by"], len(closing["checksum"])) == ("local", 64)
    status = json_of("usage", "status")
    assert (status["closed_until"], status["set_aside_because"]) == (
        "2024-02-01T00:00:00Z",
        ["it is not a sample"],
    )
    assert "tiered_usage_set_aside 1.0" in books.site.app.test_client().get("/metrics").text


def charging(folder, usage):
    books, error = configured(folder, f"- match: {{meter: m}}\n  charged: true\n  usage: {usage}\n")
    return books, ("--config-file", folder / "tiered.conf"), error


@pytest.mark.parametrize(
    ("usage", "cause"),
    [
        ("{calculation: intergal}", "Change it to 'integral'"),
        ("{calculation: sum, factor: 1/0}", "'factor' cannot be '1/0'"),
        ("{calculation: sum, factor: -1}", "cannot be negative"),
        ("{calculation: sum, units: B}", "unknown key 'units'"),
        ("{unit: B}", "'calculation' is missing"),
    ],
)
def test_a_profile_with_bad_usage_is_refused_by_its_line(tmp_path, usage, cause):
    error = charging(tmp_path, usage)[2]

    assert cause in error
    assert "4" in error.partition("profiles.yaml")[2][:9]


def test_a_backfill_is_estimated_repeatable_and_gives_way_to_samples(tmp_path):
    books, config, _ = charging(tmp_path, "{calculation: increase, unit: kB}")
    path = history(tmp_path / "h.csv", range(0, 25_000, 1000), step=300)
    books.feed(series(JANUARY + 3600, range(12_000, 19_000, 1000)))

    assert "Give it, as in --unit m=B" in error_of("usage", "backfill", path, *config)
    for _ in range(2):
        assert json_of("usage", "backfill", path, "--unit", "m=B", *config)["points"] == 25
    books.feed(series(JANUARY + 5400, range(18_000, 25_000, 1000)))

    totals = books.totals("2024-01", "2024-01-01T02:00", "hour")
    assert [(t["quantity"], t["unit"], t["estimated"]) for t in totals] == [
        (12, "kB", True),
        (12, "kB", False),
    ]
    assert json_of("usage", "audit", "2024-01", *config)["differences"] == []
    assert "nothing to audit" in invoke("usage", "audit", "2023-01", *config).stderr
    assert json_of("usage", "backup", tmp_path / "b.gz", *config)["rows"]
    assert "already has usage" in error_of("usage", "restore", tmp_path / "b.gz", *config)


def test_backfilled_means_of_deltas_count_for_every_sample(tmp_path):
    books, config, _ = charging(tmp_path, "{calculation: sum}")
    path = history(tmp_path / "h.csv", [10] * 24, step=3600, kind="delta")

    output_of("usage", "backfill", path, "--unit", "m=B", *config)

    assert books.quantities() == [2880]


def test_compare_lists_each_resource_on_either_side(tmp_path):
    books, config, _ = charging(tmp_path, "{calculation: increase}")
    books.feed(series(JANUARY, [0, 5, 9]) + series(JANUARY, [0, 2], resource="gone"))
    path = history(tmp_path / "h.csv", [0, 5, 8], step=300)

    rows = json_of("usage", "compare", "2024-01", path, "--unit", "m=B", *config)

    assert [(r["resource_id"], r["ledger"], r["history"], r["difference"]) for r in rows] == [
        ("gone", 2, None, 2),
        ("vm", 9, 8, 1),
    ]


def test_corrections_are_made_and_listed_through_the_api(books):
    books.charge("sum")
    books.feed(series(JANUARY, [1, 20, 300]))
    why = ("--reason", "a test")

    output_of("usage", "void", "vm", "m", "2024-01-01T00:05", *why)
    output_of("usage", "end", "vm", "2024-01-01T00:09", *why)
    output_of("usage", "credit", "2024-01", "p", "m", "1/2", *why)
    output_of("usage", "rework", "2024-01", "--meter", "m", *why)

    assert sorted(books.quantities()) == [-0.5, 1]
    assert [r["kind"] for r in json_of("usage", "corrections")] == [
        "rework",
        "credit",
        "end",
        "void",
    ]
    assert "with 'tierctl usage evidence'" in error_of(
        "usage", "void", "vm", "m", "2024-01-01T01:00", *why
    )


def test_the_first_period_after_since_starts_from_the_reading_before(tmp_path):
    path = history(tmp_path / "h.csv", range(0, 1600, 200), start=JANUARY + 600, step=1200)

    since = computed(path, "increase", "hour", "--since", "2024-01-01T01:00Z")

    assert since == computed(path, "increase")[1:]
    assert since[0][1] == 600


def test_compute_takes_units_from_a_table_even_if_they_change(tmp_path):
    charging(tmp_path, "{calculation: sum, unit: kB}")
    path, how = tmp_path / "h.csv", ("--profiles", tmp_path / "profiles.yaml", "--period", "day")
    table = "timestamp,resource_id,meter,value,unit\n2024-01-01T00:00:00Z,vm,m,2000,B\n"

    for more, quantity in (("", 2), ("2024-01-01T00:05:00Z,vm,m,1,MB\n", 1002)):
        path.write_text(table + more)
        assert [row["quantity"] for row in json_of("usage", "compute", path, *how)] == [quantity]
    path.write_text((table + more).replace(",", ", ").replace("unit", "Unit"))
    assert [row["quantity"] for row in json_of("usage", "compute", path, *how)] == [1002]
    path.write_text((table + more).replace(",", ";").replace("2000", "2,5"))
    assert [row["quantity"] for row in json_of("usage", "compute", path, *how)] == [1000.0025]
    assert "--unit m=B" in error_of("usage", "compute", history(path, [1]), *how)


def test_a_capture_with_remarks_keeps_its_hosts(tmp_path):
    moved = series(JANUARY, [9000, 9010, 9020]) + series(JANUARY, [0, 20, 40], instance_host="b")
    (path := tmp_path / "capture.jsonl").write_text("\n".join(map(json.dumps, moved)))
    clean = computed(path, "increase")

    text = path.read_text()
    for pasted in (f"# from the bus\n{text}", f"# from the bus\n```\n{text}\n```\n"):
        path.write_text(pasted)
        assert computed(path, "increase") == clean == [("2024-01-01T00:00:00Z", 40)]


@pytest.mark.parametrize("options", ["", "?json"])
def test_compute_reads_what_ceilometers_file_publisher_writes(tmp_path, options):
    path = tmp_path / "capture"
    publisher = FilePublisher(cfg.ConfigOpts(), urlsplit(f"file://{path}{options}"))
    publisher.publish_samples(
        [
            Sample(
                "volume.size", "gauge", "GiB", 100, "u", "p", "vol", format_time(JANUARY), {"a": 1}
            )
        ]
    )
    publisher.publish_events(
        Event(
            "id",
            f"volume.{verb}.end",
            datetime(2024, 1, day, tzinfo=UTC),
            [Trait("resource_id", 1, "vol")],
            {},
        )
        for verb, day in (("create", 1), ("delete", 11))
    )
    for handler in publisher.publisher_logger.handlers:
        handler.close()

    assert computed(tmp_path, "integral", "month") == [("2024-01-01T00:00:00Z", 24_000)]


def test_a_clerk_goes_from_a_mark_to_an_unforced_close(books):
    books.charge("increase")
    named = [each | {"project_name": "shop"} for each in series(JANUARY, [1000, 0, 1010, "many"])]
    books.feed(named)
    why = ("--reason", "a test")

    [mark] = json_of("usage", "marks", "2024-01", "--project", "shop")
    its = mark["resource_id"], mark["meter"]
    entries = json_of("usage", "evidence", *its, "--begin", "2024-01", "--doubts")
    [wrong] = [each for each in entries if each["kind"] == "sample" and not each["used"]]
    made = json_of("usage", "void", *its, wrong["time"], *why)
    assert json_of("usage", "marks", "2024-01") == []
    output_of("usage", "undo", made["id"], *why)
    output_of("usage", "accept", "2024-01", *its, "outlier", *why)
    assert json_of("usage", "retry") == {"tried": 1, "still_set_aside": 1}
    [refused] = json_of("usage", "set-aside", "--month", "2024-01")
    output_of("usage", "dismiss", refused["id"], *why)
    output_of("usage", "debit", "2024-01", "Shop", "m", "5", *why)
    assert "15 B is left" in error_of("usage", "credit", "2024-01", "shop", "m", "16", *why)
    assert "Change it to 'shop'" in error_of("usage", "credit", "2024-01", "shpo", "m", "1", *why)

    assert json_of("usage", "close", "2024-01")["closing"]["forced_past"] == []
    assert "new_total" in output_of("usage", "show", "--filter", "adjusts:2024-01")
    assert "ConsumedQuantity" in output_of(
        "usage", "export", "--begin", "2024-01", "--format", "focus"
    )


def test_a_command_on_the_database_makes_none(tmp_path):
    (config := tmp_path / "c.conf").write_text(
        f"[database]\nconnection = sqlite:///{tmp_path}/a.db\n"
    )

    for command in (("retry",), ("audit", "2024-01")):
        assert "there is no database" in error_of("usage", *command, "--config-file", config)

    assert list(tmp_path.iterdir()) == [config]


def test_compute_says_why_if_every_captured_sample_is_left_out(tmp_path):
    sample = {"name": "cpu", "type": "gauge", "volume": 1, "resource_id": "vm", "unit": "ns"}
    path = tmp_path / "samples.jsonl"
    path.write_text(json.dumps(sample | {"timestamp": "01.02.2024", "resource_metadata": {}}))

    error = error_of("usage", "compute", path, "--calculation", "sum", "--period", "day")

    assert "samples.jsonl:1 is left out, as its timestamp is not a time" in error
