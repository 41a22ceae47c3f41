"""A file's tables, in whichever form its content shows it to be."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from analytics.common.parallel import one_ahead
from analytics.history.files.content import Content, NotHistoryError, opened
from analytics.history.files.delimited import delimited_tables
from analytics.history.files.documents import documents_in, is_json, json_blocks
from analytics.history.files.json_tables import json_tables
from analytics.history.files.parquet import parquet_tables
from analytics.history.files.sadf import is_sadf, sadf_tables
from analytics.history.files.table import Table
from analytics.history.request import Dialect

LOG = logging.getLogger(__name__)

_PARQUET, _ZIP = b"PAR1", b"PK\x03\x04"
_YAML_LINE = re.compile(rb"---$|(?:- +)?[A-Za-z_][\w. -]*:(?: |$)|- ")


def tables_in(content: Content) -> Iterator[Table]:
    if content.head.startswith(_PARQUET):
        return one_ahead(parquet_tables(content))
    if content.head.startswith(_ZIP):
        # Imported late, as openpyxl takes longer to load than most files do.
        from analytics.history.files.workbook import workbook_tables

        return workbook_tables(content)
    blocks = content.blocks()
    # A document may be one line of any length, so it must be known before a line is read.
    if is_json(content.head) or is_json((first := next(blocks)).data):
        return json_tables(content)
    if is_sadf(first.data):
        return sadf_tables(content)
    # A table may start with lines such as 'Host: web1', so the first alone does not tell.
    lines = [x for x in map(bytes.strip, first.data[:65536].splitlines()) if x and x[:1] != b"#"]
    telling = 1 if content.path.suffix.lower() in (".yaml", ".yml") else 200
    if lines and all(map(_YAML_LINE.match, lines[:telling])):
        remedy = "Export samples as CSV or JSON. Give rules with --profiles, --policies or --preset"
        raise NotHistoryError(content.path, None, "is YAML, which is not read as history", remedy)
    if first.is_last:
        return delimited_tables(content, iter([first]))
    return one_ahead(delimited_tables(content, chain([first], one_ahead(blocks))))


def records_in(path: Path) -> Iterator[tuple[int, object]]:
    """Each document of JSON or of the file publisher, with its line. Other files have none."""
    notify = partial(LOG.warning, "%s: %s", path)
    with suppress(NotHistoryError), opened(path, Dialect(), notify) as content:
        is_binary = content.head.startswith((_PARQUET, _ZIP))
        if not is_binary and (is_json(content.head) or is_json(next(content.blocks()).data)):
            for block in json_blocks(content):
                yield from ((each.line, each.value) for each in documents_in(content, block))
