"""A change to one file: its diff, its backup and its writing."""

import difflib
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ceilometer_tiered.config.conf import read_text
from ceilometer_tiered.diagnostics import masked
from ceilometer_tiered.files import FileError, replacing
from ceilometer_tiered.node.outline import lines_of

# The default pipeline holds no secret, and the agent is seldom the user who runs tierctl.
_NEW_FILE_MODE = 0o644


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.before-tiered")


@dataclass(frozen=True)
class Change:
    """A file's text before and after, where None stands for no file."""

    path: Path
    before: str | None
    after: str | None
    from_stock: bool = False
    # The lines around a change in ceilometer.conf may hold passwords.
    context: int = 3

    def __bool__(self) -> bool:
        return self.before != self.after

    def diff(self) -> list[str]:
        old, new = (lines_of((text or "").lstrip("\ufeff")) for text in (self.before, self.after))
        was, now = (os.devnull if t is None else str(self.path) for t in (self.before, self.after))
        lines = difflib.unified_diff(old, new, was, now, n=self.context)
        return [masked(line.rstrip("\r\n")) for line in lines]

    def back_up(self) -> Path | None:
        """Keep the stock file. The backup of an earlier time is set aside, never overwritten."""
        backup = backup_of(self.path)
        if self.before is None or (backup.exists() and not self.from_stock):
            return None
        if backup.exists() and not _holds(backup, self.before):
            numbered = (backup.with_name(f"{backup.name}.{number}") for number in count(1))
            aside = next(each for each in numbered if not each.exists())
            _write(aside, backup.read_bytes(), like=backup)
        _write(backup, self.before.encode(), like=self.path)
        return backup

    def apply(self) -> None:
        if (read_text(self.path) if self.path.exists() else None) != self.before:
            raise FileError(self.path, None, "changed while tierctl ran", "Run the command again")
        if self.after is not None:
            _write(self.path, self.after.encode(), like=self.path)
            return
        try:
            self.path.unlink()
        except OSError as error:
            cause = f"cannot be removed: {error.strerror}"
            raise FileError(self.path, None, cause, "Check the folder's permissions") from None

    def drop_backup(self) -> None:
        """Remove a backup that says no more than the file now does."""
        if self.after is not None and _holds(backup_of(self.path), self.after):
            with suppress(OSError):
                backup_of(self.path).unlink()


def _holds(path: Path, text: str) -> bool:
    try:
        return path.read_bytes() == text.encode()
    except OSError:
        return False


def _write(path: Path, data: bytes, like: Path) -> None:
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
    with replacing(path) as scratch:
        scratch.chmod(0o600)
        scratch.write_bytes(data)
        if not like.exists():
            scratch.chmod(_NEW_FILE_MODE)
            return
        status = like.stat()
        try:
            os.chown(scratch, status.st_uid, status.st_gid)
        except PermissionError:
            raise FileError(
                like, None, "would lose its owner or group", "Run as its owner, or with sudo"
            ) from None
        # This brings access lists and SELinux labels too.
        shutil.copystat(like, scratch)
        os.utime(scratch)
