"""What Ceilometer's file publisher writes: a sample a line, as JSON or as Python prints it."""

import ast
import re
import warnings
from collections.abc import Mapping
from typing import Any

from analytics.history._files.inference.columns import METADATA
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import MOST_COLUMNS, Table, column_of, errors_at
from ceilometer_tiered.core import flatten_metadata
from ceilometer_tiered.files import FileError

Record = Mapping[str, Any]

_PYTHON = re.compile(r"\s*\{u?'")
_LONGEST_LINE = 1 << 20
# Each role's key in a sample, and in the message that carries one on the bus.
_KEYS = {
    "timestamp": ("timestamp", "timestamp"),
    "resource_id": ("resource_id", "resource_id"),
    "meter": ("name", "counter_name"),
    "value": ("volume", "counter_volume"),
    "type": ("type", "counter_type"),
    "unit": ("unit", "counter_unit"),
    "project_id": ("project_id", "project_id"),
}
CUT_SHORT = "the last line is cut short, as in a file that is being written, and is left out"


class Samples:
    """The samples of one file.

    Keeps metadata only for the newest sample of each series, as it is most of the file.
    """

    def __init__(self, intake: TableImporter) -> None:
        self._intake = intake
        self._lines: list[int] = []
        self._rows: list[list[object]] = []
        self._newest: dict[tuple[str, str], tuple[str, int, object]] = {}
        self._events = 0

    def __bool__(self) -> bool:
        return bool(self._rows or self._events)

    def take(self, record: object, line: int) -> bool:
        """Whether the record is one of Ceilometer's."""
        if not isinstance(record, dict):
            return False
        if "event_type" in record and "traits" in record:
            self._events += 1
            return True
        if "resource_id" not in record or not (
            {"name", "volume"} <= record.keys() or "counter_volume" in record
        ):
            return False
        row = [record.get(key, record.get(other)) for key, other in _KEYS.values()]
        time, resource, meter = map(str, row[:3])
        if (
            str(row[3]) not in ("None", "nan")
            and time >= self._newest.get((resource, meter), ("",))[0]
        ):
            self._newest[resource, meter] = time, len(self._rows), record.get("resource_metadata")
        self._rows.append(row)
        self._lines.append(line)
        return True

    def finish(self) -> None:
        if self._events:
            self._intake.notify(f"events are not samples, and {self._events} are left out")
        self._add(list(_KEYS), self._rows, self._lines)
        described = {
            row: flatten_metadata(metadata, METADATA)
            for _, row, metadata in self._newest.values()
            if isinstance(metadata, dict)
        }
        # Tenants choose keys, so a table of them all could be as wide as it is long.
        alike: dict[tuple[str, ...], list[int]] = {}
        for row, metadata in described.items():
            alike.setdefault(tuple(metadata)[: MOST_COLUMNS - len(_KEYS)], []).append(row)
        for keys, rows in alike.items():
            cells = [[*self._rows[row], *(described[row][key] for key in keys)] for row in rows]
            self._add([*_KEYS, *keys], cells, [self._lines[row] for row in rows])

    def _add(self, headers: list[str], rows: list[list[object]], lines: list[int]) -> None:
        columns = [column_of(cells) for cells in zip(*rows, strict=True)]
        error = errors_at(self._intake.path, lambda row: lines[row or 0])
        self._intake.add(Table(headers, columns, error, utc=True, plain=True))


def is_python_samples(text: str) -> bool:
    return bool(_PYTHON.match(text))


def read_python_samples(intake: TableImporter, text: str) -> None:
    samples = Samples(intake)
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip() or samples.take(record := _parse(line), number):
            continue
        if record is None and number == len(lines) and samples:
            intake.notify(CUT_SHORT)
        else:
            cause = "is neither JSON nor a sample from Ceilometer's file publisher"
            raise FileError(intake.path, number, cause, "Mend or remove the line")
    samples.finish()


def _parse(line: str) -> object:
    if len(line) > _LONGEST_LINE:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _literal(ast.parse(line.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _literal(node: ast.expr | None) -> object:
    """A value as Python printed it.

    Nothing is run. What is no literal, such as nan or a datetime, is kept as its text.
    """
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(_literal(key)): _literal(value) for key, value in pairs}
    return node and ast.unparse(node)
