"""Bytes to text, however they were saved, and writes that never leave half a file."""

import codecs
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ceilometer_tiered._core.errors import TieredError

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_FENCE = re.compile(r"```\w*")


class FileError(TieredError):
    """Bad input at a place in a file."""

    def __init__(self, path: Path, line: int | None, cause: str, remedy: str) -> None:
        super().__init__(f"{path}:{line}: {cause}" if line else f"{path}: {cause}", remedy)
        self.line = line


def unreadable(path: Path, error: OSError) -> FileError:
    return FileError(
        path, None, f"cannot be read: {error.strerror or error}", "Check the path and permissions"
    )


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if len(data) > limit:
        raise FileError(
            path, None, f"is larger than {limit >> 20} MiB", "Check that it is the file"
        )
    return data


def decode(path: Path, data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, and failing those Windows-1252, which older Windows tools write."""
    for encoding in _encodings(data):
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            if "\0" not in text:
                return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    raise FileError(path, None, "is not text in a known encoding", "Save it as UTF-8")


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes along when text is pasted. Lines keep their numbers."""
    opening = _FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


def _encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    if b"\0" in data[:2]:
        return ("utf-16-le" if data[0] else "utf-16-be",)
    # Read as Windows-1252, UTF-8 with a damaged byte would have all its other accents garbled.
    holds_utf8 = not data.isascii() and not data.decode(errors="ignore").isascii()
    return ("utf-8",) if holds_utf8 else ("utf-8", "cp1252")


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that takes the file's place, owner and mode once it is written."""
    if path.exists() and not path.is_file() and not path.is_dir():
        # A pipe or a device, such as /dev/stdout, can only be written in place.
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        scratch.touch(exist_ok=False)
        if target.is_file():
            before = target.stat()
            scratch.chmod(before.st_mode)
            # Apart, since only root may give a file away, and the agent may read it by its group.
            for owner, group in ((-1, before.st_gid), (before.st_uid, -1)):
                with suppress(PermissionError):
                    os.chown(scratch, owner, group)
        yield scratch
        if durable:
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise FileError(
            path,
            None,
            f"cannot be written: {error.strerror or error}",
            "Check the folder, its permissions and its free space",
        ) from None
    finally:
        with suppress(OSError):
            scratch.unlink()
