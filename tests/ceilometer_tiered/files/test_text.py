import random
from pathlib import Path

import pytest

from ceilometer_tiered.files import FileError, decode, replacing


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_in_any_encoding(encoding):
    assert decode(Path("f"), "café\r\n€\rx".encode(encoding)) == "café\n€\nx"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_short_and_odd_text_is_never_taken_for_another_encoding(encoding):
    words = ["cafés", "€", "µs", "°C", "ÅÄÖ", "a", "\x1b[0m", "\xa0", "# coding: cp1252\n", "1,2\n"]
    if encoding != "cp1252":
        words += ["数据库", "сервер", "😀", "\u202e", "ก"]
    rng = random.Random(0)
    for _ in range(200):
        start = "i" if encoding in ("utf-16-le", "utf-16-be") else ""
        text = start + "".join(rng.choices(words, k=rng.choice([1, 2, 3, 10, 1000])))
        assert decode(Path("f"), text.encode(encoding)) == text


def test_only_a_file_that_is_not_unicode_gets_a_warning_and_only_one(tmp_path, caplog):
    for encoding in ("utf-8", "utf-16", "cp1252", "cp1252"):
        decode(tmp_path / encoding, "café".encode(encoding))
    decode(tmp_path / "ascii", b"\x1b\x01plain")
    assert caplog.messages == [
        f"{tmp_path / 'cp1252'}: is not Unicode, and is read as Windows-1252. Save it as UTF-8."
    ]


def test_utf8_with_a_stray_byte_is_not_garbled_in_silence(tmp_path, caplog):
    decode(tmp_path / "f", "café".encode() + b" \xff")
    assert "read as Windows-1252" in caplog.text


@pytest.mark.parametrize(
    "data", [b"abc\0", b"\x81", b"id,n\x81me", b"1,2\n\0\0", "id".encode("utf-16")[:-1]]
)
def test_damaged_text_is_refused_and_not_garbled(data):
    with pytest.raises(FileError, match="Save it as UTF-8"):
        decode(Path("f"), data)


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "f"
    path.write_text("old")

    def write():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(FileError, match="cannot be written: No space"):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
