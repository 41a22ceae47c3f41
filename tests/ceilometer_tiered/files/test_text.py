from pathlib import Path

import pytest

from ceilometer_tiered._files.text import FileError, decode, replacing


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_in_any_encoding(encoding):
    assert decode(Path("f"), "café\r\n€\rx".encode(encoding)) == "café\n€\nx"


@pytest.mark.parametrize("data", [b"abc\0", "café".encode() + b" \xff", b"\x81"])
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
