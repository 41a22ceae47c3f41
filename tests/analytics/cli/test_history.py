import json

from ceilometer_tiered.cli import main


def test_show_lists_each_series(tmp_path, capsys):
    (tmp_path / "h.csv").write_text(
        "timestamp;resource_id;meter;value\n"
        "01/02/2024 01:05;007;load;1,250\n"
        "01/02/2024 01:00;007;load;-2\n"
        "01/02/2024 01:00;1e5;load;\n"
        "01/02/2024 01:10;1e5;load;7\n"
    )
    options = ["--date-order", "dmy", "--decimal", "comma", "--assume-zone", "Europe/Paris"]
    assert main(["history", "show", str(tmp_path), *options, "-f", "json"]) == 0
    out, err = capsys.readouterr()
    keys = ("resource_id", "meter", "samples", "first", "last", "step", "min", "max")
    rows = [
        ("007", "load", 2, "2024-02-01T00:00:00Z", "2024-02-01T00:05:00Z", 300, -2, 1.25),
        ("1e5", "load", 1, "2024-02-01T00:10:00Z", "2024-02-01T00:10:00Z", None, 7, 7),
    ]
    assert json.loads(out) == [dict(zip(keys, row, strict=True)) for row in rows]
    assert "warning: rows with no value count as gaps: 1" in err


def test_a_missing_file_fails_with_one_line(tmp_path, capsys):
    path = tmp_path / "absent.csv"
    assert main(["history", "show", str(path)]) == 1
    cause = "cannot be read: No such file or directory"
    assert capsys.readouterr() == ("", f"error: {path}: {cause}. Check the path and permissions.\n")
