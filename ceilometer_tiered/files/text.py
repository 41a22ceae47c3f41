"""Bytes to text, however they were saved, and writes that never leave half a file."""

import logging
import math
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from ceilometer_tiered.core import TieredError

LOG = logging.getLogger(__name__)

# In order of preference, as the library's own ranking takes some valid UTF-8 for UTF-16.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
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
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, with Unix line ends."""
    # Imported late, so that help stays quick.
    from charset_normalizer import from_bytes

    # Columns of ids and numbers look like noise to the library, so it has no threshold. What a
    # file declares is ignored, since editors change the encoding and leave the declaration.
    matches = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # It groups matches by hash, which is the same for some Windows-1252 and UTF-16 texts.
    readings = [each for match in matches for each in (match, *match.submatch)]
    preferred = sorted(readings, key=lambda each: _ENCODINGS.index(each.encoding))
    match = next((each for each in preferred if _is_text(str(each), each.encoding)), None)
    if match is None:
        raise FileError(path, None, "is not text in a known encoding", "Save it as UTF-8")
    if match.encoding == "cp1252":
        _warn_once(path)
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _is_text(text: str, encoding: str) -> bool:
    """Nearly any bytes are valid UTF-16 in either byte order, but then they read as ideographs."""
    return "\0" not in text and (not encoding.startswith("utf_16_") or text[0] <= "\xff")


@lru_cache(maxsize=1024)
def _warn_once(path: Path) -> None:
    """Some commands read a file several times, and the service reads it at every sync."""
    LOG.warning("%s: is not Unicode, and is read as Windows-1252. Save it as UTF-8.", path)


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes along when text is pasted. Lines keep their numbers."""
    opening = _FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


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
