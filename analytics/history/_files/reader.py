"""History from files and folders, each file known by its content."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PosixPath

from analytics.compute.progress import progress
from analytics.history._dialect import Dialect
from analytics.history._files.blocks import TextBlock, blocks_of, text_of
from analytics.history._files.collector import Collector
from analytics.history._files.formats.delimited import read_delimited
from analytics.history._files.formats.json import is_json, read_json
from analytics.history._files.formats.json_lines import is_json_lines, read_json_lines
from analytics.history._files.formats.parquet import MAGIC, read_parquet
from analytics.history._files.formats.publisher import is_python_samples, read_python_samples
from analytics.history._files.formats.sadf import is_sadf, read_sadf
from analytics.history._files.intake import TableImporter
from analytics.history._files.names import may_hold_history, names_of
from analytics.history._files.table import NotHistoryError
from analytics.history._files.unpack import Content, opened
from analytics.history.series import History
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import FileError, unfenced, unreadable

LOG = logging.getLogger(__name__)

_ZIP = b"PK\x03\x04"
_YAML_LINE = re.compile(r"---$|(?:- +)?[A-Za-z_][\w. -]*:(?: |$)|- ")
_TOP = 1 << 16
# JSON and workbooks take some ten times their size once they are parsed.
_LARGEST_DOCUMENT = 512 << 20
_DOCUMENT = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+(?:\[|\{(?!u?'))")


class _InFolder(PosixPath):
    """A file that nobody named, and that may therefore be something other than history."""


def read_history(paths: Iterable[Path], dialect: Dialect | None = None) -> History:
    """Every series in the files, sorted by resource and meter."""
    named = list(paths)
    collector = Collector(dialect or Dialect())
    read_files([file for path in named for file in files_at(path)], collector)
    history = collector.finish()
    if not history:
        raise no_samples_in(named)
    return history


def no_samples_in(paths: Sequence[Path]) -> TieredError:
    shown = ", ".join(map(str, paths[:5]))
    return TieredError(f"no samples in {shown}", "Give a file with rows of values")


def read_files(files: Sequence[Path], collector: Collector) -> None:
    names = names_of(files)
    for file in progress(files, "reading", "files"):
        before = collector.rows
        try:
            _read(TableImporter(file, names[file], collector, len(files) > 1))
        except OSError as error:
            raise unreadable(file, error) from None
        except NotHistoryError as error:
            if not isinstance(file, _InFolder):
                raise
            LOG.warning("%s, and is left out", error.cause)
        else:
            if collector.rows == before and len(files) > 1:
                LOG.warning("%s has no rows", file)


def _read(intake: TableImporter) -> None:
    if _is_parquet(intake.path):
        return read_parquet(intake)
    with opened(intake.path) as content:
        if content.head.startswith(MAGIC):
            return read_parquet(intake, content.whole())
        if content.head.startswith(_ZIP):
            # Imported late, as openpyxl takes longer to load than most files do.
            from analytics.history._files.formats.workbook import read_workbook

            return read_workbook(intake, content.whole(_LARGEST_DOCUMENT))
        if read_blocks := _block_reader(content):
            return read_blocks(intake, progress(blocks_of(content), "reading", "blocks"))
        is_document = _DOCUMENT.match(content.head)
        data = content.whole(_LARGEST_DOCUMENT) if is_document else content.whole()
        text = _text(content, data)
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
    return read_delimited(intake, [TextBlock(text)])


def _text(content: Content, data: bytes) -> str:
    try:
        return unfenced(text_of(content, data))
    except FileError as error:
        cause = error.cause.removeprefix(f"{content.path}: ")
        failure = FileError if content.path.suffix else NotHistoryError
        raise failure(content.path, None, cause, error.remedy) from None


def _block_reader(content: Content) -> Callable[[TableImporter, Iterable[TextBlock]], None] | None:
    """The reader for a long file that need not be held whole, if this is one."""
    top = content.head[: content.head.find(b"\n", _TOP) + 1] if content.is_long else b""
    # UTF-16 and UTF-32 have zeros in every line, and a fence would have to come off both ends.
    if not top or b"\0" in top or b"```" in top[:8]:
        return None
    text = _text(content, top)
    if is_json(text):
        return read_json_lines if is_json_lines(text) else None
    if is_python_samples(text) or is_sadf(text) or _is_yaml(content.path, text):
        return None
    return read_delimited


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
