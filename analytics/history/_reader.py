"""History from files and folders."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from analytics._progress import progress
from analytics.history._collector import Collector
from analytics.history._delimited import read_delimited
from analytics.history._dialect import Dialect
from analytics.history._parquet import MAGIC, read_parquet
from analytics.history._series import History
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._files.text import FileError, unreadable

LOG = logging.getLogger(__name__)

_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".csv.gz", ".tsv.gz")


def read_history(paths: Iterable[Path], dialect: Dialect | None = None) -> History:
    """Every series in the files, sorted by resource and meter."""
    files = [file for path in paths for file in _files_at(path)]
    collector = Collector(dialect or Dialect())
    for file in progress(files, "reading", "files"):
        try:
            (read_parquet if _is_parquet(file) else read_delimited)(file, collector)
        except OSError as error:
            raise unreadable(file, error) from None
    history = collector.finish()
    if not history:
        raise TieredError(
            f"no samples in {', '.join(map(str, files[:5]))}", "Give a file with rows of values"
        )
    return history


def _is_parquet(path: Path) -> bool:
    # A pipe can be read only once, and Parquet cannot come through one.
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    found = False
    for file in sorted(path.rglob("*")):
        hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if hidden or (file.is_dir() and not file.is_symlink()):
            continue
        if file.is_dir():
            LOG.warning("%s is left out, as it links to a folder; name it to have it read", file)
        elif file.name.lower().endswith(_SUFFIXES):
            found = True
            yield file
        else:
            LOG.warning("%s is left out, as its name ends in none of %s", file, " ".join(_SUFFIXES))
    if not found:
        raise FileError(path, None, "holds no CSV or Parquet file", "Check the path")
