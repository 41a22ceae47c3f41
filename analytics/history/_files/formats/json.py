"""JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from analytics.history._files.formats.json_shapes import JsonTable, is_record, tables_in
from analytics.history._files.formats.publisher import CUT_SHORT, Samples
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import NotHistoryError, Table
from ceilometer_tiered.core import FieldError, Location
from ceilometer_tiered.files import FileError, json_line

_START = re.compile(r'\s*+(?:(?://|#).*+\s*+)*+(?:\{\s*["}]|\[\s*[\[\]{"\d])')
_BETWEEN = re.compile(r"(?:[\s,\x1e]++|(?://|#).*+)*+")


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def read_json(
    intake: TableImporter, text: str, above: int = 0, add: Callable[[Table], object] | None = None
) -> None:
    """Read a file's text, or a block of it that has `above` lines before it."""
    try:
        _JsonReader(intake, text, above).run(add or intake.add)
    except RecursionError:
        raise FileError(intake.path, None, "is nested too deeply", "Flatten it") from None


class _JsonReader:
    """JSON Lines, and what jq or a loop over curl prints, are many documents in one file."""

    def __init__(self, intake: TableImporter, text: str, above: int) -> None:
        self._intake = intake
        self._above = above
        self._text = text

    def run(self, add: Callable[[Table], object]) -> None:
        samples = Samples(self._intake)
        starts: list[int] = []
        documents: list[object] = []
        for start, line, document in self._documents():
            if not samples.take(document, line):
                starts.append(start)
                documents.append(document)
        if samples and documents and not any(map(is_record, documents)):
            raise self._error(starts, (0,), "is not a sample", "Mend or remove the line")
        samples.finish()
        try:
            one = len(documents) == 1 and isinstance(documents[0], list)
            found = list(tables_in(documents[0], (0,)) if one else tables_in(documents, ()))
        except FieldError as error:
            raise self._error(starts, error.location, error.cause, error.remedy) from None
        for each in found:
            error_at = partial(self._error_in, starts, each)
            add(
                Table(each.headers, each.columns, error_at, each.given, each.name, plain=each.plain)
            )
        if not found and not samples and documents != [[]] and not self._above:
            remedy = 'Give records such as {"timestamp": ..., "value": ...}'
            raise NotHistoryError(
                self._intake.path, None, "is JSON with no times and values", remedy
            )

    def _documents(self) -> Iterator[tuple[int, int, object]]:
        text = self._text
        decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
        line, start, end = self._above + 1, 0, 0
        while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
            line += text.count("\n", start, gap.end())
            start = gap.end()
            try:
                document, end = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                if end and text[start] == "{" and text.find("\n", start) < 0:
                    self._intake.notify(CUT_SHORT)
                    return
                one_line = text.count("\n", start, error.pos) == 1 and error.colno == 1
                at = line if one_line else self._above + error.lineno
                cause = f"not valid JSON: {error.msg}"
                raise FileError(self._intake.path, at, cause, "Mend that line") from None
            except FieldError as error:
                raise FileError(self._intake.path, line, error.cause, error.remedy) from None
            except ValueError:
                cause = "holds a number too long to read"
                raise FileError(self._intake.path, line, cause, "Mend it") from None
            yield start, line, document

    def _error_in(
        self, starts: list[int], found: JsonTable, row: int | None, cause: str, remedy: str
    ) -> FileError:
        return self._error(starts, found.place(row), cause, remedy)

    def _error(self, starts: list[int], location: Location, cause: str, remedy: str) -> FileError:
        document, *within = location or (0,)
        line = self._above + json_line(self._text, tuple(within), starts[int(document)])
        # A whole document may be on one line.
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:40]}" for part in within)
        return FileError(self._intake.path, line, f"at {path}, {cause}" if path else cause, remedy)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise FieldError((), f"{key[:40]!r} is given twice in one object", "Keep one of the two")
    return mapping
