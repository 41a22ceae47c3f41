"""Opening xlsx workbooks, within limits on what they may unpack to."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from ceilometer_tiered.files import FileError

__all__ = ["NotWorkbookError", "open_workbook"]

_MOST_CELLS_IN_RANGES = 500_000
_ROWS, _COLUMNS = 1 << 20, 1 << 14
_RANGE = re.compile(rb"""(?:mergeCell|hyperlink)\s[^<>]{0,500}?\bref=["']([^"']+)""")
_REMEDY = "Save it again as xlsx or CSV"


class NotWorkbookError(FileError):
    """A zip archive that holds something other than a workbook."""


@contextmanager
def open_workbook(
    path: Path, data: bytes, limit: int, *, read_only: bool = False, formulas: bool = False
) -> Iterator[Any]:
    """The openpyxl workbook in `data`, which may unpack to `limit` bytes.

    Cells hold their saved results, or else their `formulas`. A `read_only` workbook is parsed as
    its rows are read, so what fails inside the block is reported as damage to the file too.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_archive(path, archive, limit)
            if not read_only:
                _check_ranges(archive)
        with warnings.catch_warnings(action="ignore"):
            yield openpyxl.load_workbook(
                io.BytesIO(data), read_only=read_only, data_only=not formulas, keep_links=False
            )
    except (FileError, MemoryError):
        raise
    except Exception as error:
        # A damaged workbook can raise nearly anything.
        cause = f"cannot be read as a workbook: {str(error.__cause__ or error)[:200]}"
        raise FileError(path, None, cause, _REMEDY) from None


def _check_archive(path: Path, archive: zipfile.ZipFile, limit: int) -> None:
    if not any(name.startswith("xl/") for name in archive.namelist()):
        raise NotWorkbookError(path, None, "is a zip archive, but no xlsx workbook", _REMEDY)
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise FileError(path, None, f"unpacks to over {limit >> 20} MiB", "Save it as CSV")


def _check_ranges(archive: zipfile.ZipFile) -> None:
    """openpyxl makes an object for each cell of a range, and one range can be the whole sheet."""
    refs = (ref for name in archive.namelist() for ref in _RANGE.findall(archive.read(name)))
    cells = sum(
        ((right or _COLUMNS) - (left or 1) + 1) * ((bottom or _ROWS) - (top or 1) + 1)
        for left, top, right, bottom in (range_boundaries(ref.decode()) for ref in refs)
    )
    if cells > _MOST_CELLS_IN_RANGES:
        raise ValueError(f"its merged or linked cells are over {_MOST_CELLS_IN_RANGES:,}")
