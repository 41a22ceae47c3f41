"""History from files and folders, each file known by its content."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PosixPath

from analytics.compute.progress import progress
from analytics.history._dialect import Dialect
from analytics.history._files.collector import Collector
from analytics.history._files.formats.delimited import read_delimited
from analytics.history._files.formats.json import is_json, read_json
from analytics.history._files.formats.parquet import MAGIC, read_parquet
from analytics.history._files.formats.publisher import is_python_samples, read_python_samples
from analytics.history._files.formats.sadf import is_sadf, read_sadf
from analytics.history._files.intake import TableImporter
from analytics.history._files.names import may_hold_history, names_of
from analytics.history._files.table import NotHistoryError
from analytics.history._files.unpack import read_unpacked
from analytics.history.series import History
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import FileError, decode, unfenced, unreadable

LOG = logging.getLogger(__name__)

_ZIP = b"PK\x03\x04"
_YAML_LINE = re.compile(r"---$|(?:- +)?[A-Za-z_][\w. -]*:(?: |$)|- ")
_TOP = 1 << 16


class _InFolder(PosixPath):
    """A file that nobody named, and that may therefore be something other than history."""


def read_history(paths: Iterable[Path], dialect: Dialect | None = None) -> History:
    """Every series in the files, sorted by resource and meter."""
    named = list(paths)
    files = [file for path in named for file in files_at(path)]
    names = names_of(files)
    collector = Collector(dialect or Dialect())
    for file in progress(files, "reading", "files"):
        before = collector.rows
        try:
            _read(TableImporter(file, names[file], collector))
        except OSError as error:
            raise unreadable(file, error) from None
        except NotHistoryError as error:
            if not isinstance(file, _InFolder):
                raise
            LOG.warning("%s, and is left out", error.cause)
        else:
            if collector.rows == before and len(files) > 1:
                LOG.warning("%s has no rows", file)
    history = collector.finish()
    if not history:
        raise TieredError(
            f"no samples in {', '.join(map(str, named[:5]))}", "Give a file with rows of values"
        )
    return history


def _read(intake: TableImporter) -> None:
    if _is_parquet(intake.path):
        return read_parquet(intake)
    data = read_unpacked(intake.path)
    if data.startswith(MAGIC):
        return read_parquet(intake, data)
    if data.startswith(_ZIP):
        # Imported late, as openpyxl takes longer to load than most files do.
        from analytics.history._files.formats.workbook import read_workbook

        return read_workbook(intake, data)
    try:
        # Joined exports keep each one's byte-order mark.
        text = unfenced(decode(intake.path, data).replace("\ufeff", ""))
    except FileError as error:
        cause = error.cause.removeprefix(f"{intake.path}: ")
        failure = FileError if intake.path.suffix else NotHistoryError
        raise failure(intake.path, None, cause, error.remedy) from None
    del data
    for fits, read in (
        (is_python_samples, read_python_samples),
        (is_json, read_json),
        (is_sadf, read_sadf),
    ):
        if fits(text):
            return read(intake, text)
    if _is_yaml(intake.path, text):
        raise NotHistoryError(
            intake.path,
            None,
            "is YAML, which is not read as history",
            "Export samples as CSV or JSON. Give rules with --profiles, --policies or --preset",
        )
    return read_delimited(intake, text)


def _is_yaml(path: Path, text: str) -> bool:
    """Whether text is YAML.

    A table may start with lines such as 'Host: web1', so the first alone does not tell.
    """
    lines = [line for line in map(str.strip, text[:_TOP].splitlines()) if line and line[0] != "#"]
    telling = lines[:1] if path.suffix.lower() in (".yaml", ".yml") else lines[:200]
    return bool(telling) and all(map(_YAML_LINE.match, telling))


def _is_parquet(path: Path) -> bool:
    # A pipe can be read only once.
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    found = False
    for file in sorted(path.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        if hidden or (file.is_dir() and not file.is_symlink()):
            continue
        if file.is_dir():
            LOG.warning("%s is left out, as it links to a folder; name it to have it read", file)
        elif may_hold_history(file) and (file.is_file() or not file.exists()):
            found = True
            yield _InFolder(file)
        else:
            LOG.warning("%s is left out, as it seems no data file; name it to have it read", file)
    if not found:
        raise FileError(path, None, "holds no file of history", "Check the path")
