"""A file's tables, in whichever form its content shows it to be."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from analytics.history.files.content import (
    LARGEST_DOCUMENT,
    Content,
    NotHistoryError,
    one_ahead,
    opened,
)
from analytics.history.files.delimited import delimited_tables
from analytics.history.files.json_tables import documents_in, is_json, json_blocks, json_tables
from analytics.history.files.parquet import parquet_tables
from analytics.history.files.sadf import is_sadf, sadf_tables
from analytics.history.files.table import Table
from analytics.history.request import Dialect, Notify

LOG = logging.getLogger(__name__)

_YAML_LINE = re.compile(rb"---$|(?:- +)?[A-Za-z_][\w. -]*:(?: |$)|- ")
_TOP = 1 << 16


def tables_in(content: Content, dialect: Dialect, notify: Notify) -> Iterator[Table]:
    path = content.path
    if content.head.startswith(b"PAR1"):
        return one_ahead(parquet_tables(content))
    if content.head.startswith(b"PK\x03\x04"):
        # Imported late, as openpyxl takes longer to load than most files do.
        from analytics.history.files.workbook import workbook_tables

        return workbook_tables(path, content.whole(LARGEST_DOCUMENT), dialect, notify)
    blocks = content.blocks()
    # A document may be one line of any length, so it must be known before a line is read.
    if is_json(content.head) or is_json((first := next(blocks)).data):
        return json_tables(path, json_blocks(content), notify)
    if is_sadf(first.data):
        return sadf_tables(path, content.text(), notify)
    if _is_yaml(path, first.data):
        raise NotHistoryError(
            path,
            None,
            "is YAML, which is not read as history",
            "Export samples as CSV or JSON. Give rules with --profiles, --policies or --preset",
        )
    if first.is_last:
        return delimited_tables(path, iter([first]), dialect, notify)
    return one_ahead(delimited_tables(path, chain([first], one_ahead(blocks)), dialect, notify))


def records_in(path: Path) -> Iterator[tuple[int, object]]:
    """Each document of JSON or of the file publisher, with its line. Other files have none."""
    with suppress(NotHistoryError), opened(path) as content:
        if content.head.startswith((b"PAR1", b"PK\x03\x04")):
            return
        if is_json(content.head) or is_json(next(content.blocks()).data):
            for block in json_blocks(content):
                found = documents_in(path, block, lambda text: LOG.warning("%s: %s", path, text))
                yield from ((document.line, document.value) for document in found)


def _is_yaml(path: Path, data: bytes) -> bool:
    """A table may start with lines such as 'Host: web1', so the first alone does not tell."""
    lines = [x for x in map(bytes.strip, data[:_TOP].splitlines()) if x and x[:1] != b"#"]
    telling = lines[:1] if path.suffix.lower() in (".yaml", ".yml") else lines[:200]
    return bool(telling) and all(map(_YAML_LINE.match, telling))
