"""Files of Ceilometer's samples and events, read whole: history keeps no host or metadata."""

import ast
import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from analytics.history import may_hold_history
from analytics.usage.ledger.notifications import parse_moment
from ceilometer_tiered.core import STOCK_KINDS, Kind
from ceilometer_tiered.files import FileError, decode, unreadable

_LARGEST = 2 << 30
_HEAD = 1 << 16
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# The file publisher's names, and the bus's.
_ON_THE_BUS = {name: f"counter_{name}" for name in ("name", "type", "unit", "volume")}
_PLAIN_COLUMNS = {"timestamp", "resource_id", "meter", "value", "unit"}
_CAPTURE = re.compile(rb"""["'](?:resource_metadata|traits|counter_volume)["']\s*:""")
_REMARK = re.compile(r"^[ \t]*(?:#|//|```).*", re.M)
_NUMBER = re.compile(r"(?:-?\d+\.?\d*(?:[eE][-+]?\d+)?)?", re.A)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Captures:
    """Sorts files into captured samples and other history, and notes the units that those give."""

    def __init__(self) -> None:
        self.units: dict[str, str] = {}
        self.others: list[Path] = []

    def samples_at(self, path: Path) -> Iterator[tuple[str, object]]:
        """Each sample or event in a file or folder, with where it is."""
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        files = [
            each
            for each in files
            if each.is_file()
            and (each == path or (may_hold_history(each) and not each.name.startswith(".")))
        ]
        left = []
        for file in files:
            # UTF-16 has the same letters, with zeros between them.
            head = _read(file, _HEAD).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
            start = _REMARK.sub("", head.decode("latin-1")).lstrip()[:1]
            if start in ("{", "[") and _CAPTURE.search(head):
                yield from _captured(file)
            elif rows := self._of_changing_units(file, head):
                yield from rows
            else:
                left.append(file)
        self.others += [path] if left == files else left

    def _of_changing_units(self, path: Path, head: bytes) -> list[tuple[str, object]]:
        """The rows of a plain table in which a meter has several units, which history refuses."""
        header = head.partition(b"\n")[0].decode("latin-1").lower()
        if not set(re.findall(r"\w+", header)) >= _PLAIN_COLUMNS:
            return []
        text, units = _text(path), defaultdict[str, set[str]](set)
        for _, row in _rows(text):
            units[row["meter"]] |= {row["unit"]} - {""}
        rows = list(_rows(text)) if any(len(each) > 1 for each in units.values()) else []
        if rows and all(_is_plain(row, ";" in header) for _, row in rows):
            return [(f"{path}:{line}", _as_sample(row)) for line, row in rows]
        self.units |= {meter: min(each) for meter, each in units.items() if len(each) == 1}
        return []


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    delimiter = next((mark for mark in ";\t" if mark in text.partition("\n")[0]), ",")
    table = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    # History's reader says what is wrong with it.
    with suppress(csv.Error):
        names = [name.strip().lower() for name in next(table)]
        for cells in table if set(names) >= _PLAIN_COLUMNS else ():
            if any(cells):
                row = dict.fromkeys(names, "") | dict(
                    zip(names, map(str.strip, cells), strict=False)
                )
                yield table.line_num, row


def _is_plain(row: dict[str, str], may_group_digits: bool) -> bool:
    is_doubtful = may_group_digits and _GROUPED.fullmatch(row["value"])
    return bool(
        parse_moment(row["timestamp"]) and _NUMBER.fullmatch(row["value"]) and not is_doubtful
    )


def _as_sample(row: dict[str, str]) -> dict[str, object]:
    kind = row.get("type") or STOCK_KINDS.get(row["meter"], Kind.GAUGE)
    counter = {"name": row["meter"], "type": kind, "unit": row["unit"], "volume": row["value"]}
    return {**row, **{_ON_THE_BUS[name]: value for name, value in counter.items()}}


def _read(path: Path, limit: int) -> bytes:
    try:
        with _OPENERS.get(path.suffix, open)(path, "rb") as file:
            data = io.BytesIO()
            while data.tell() < limit and (chunk := file.read(min(limit, 1 << 24))):
                data.write(chunk)
            return data.getvalue()
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise FileError(path, None, f"is damaged: {error}", "Copy it again") from None
    except OSError as error:
        raise unreadable(path, error) from None


def _text(path: Path) -> str:
    if len(data := _read(path, _LARGEST)) >= _LARGEST:
        raise FileError(path, None, "holds over 2 GiB", "Split it")
    return decode(path, data)


def _captured(path: Path) -> Iterator[tuple[str, object]]:
    text = _REMARK.sub("", _text(path))
    lines = text.split("\n")
    # One document, or else a sample on each line.
    if isinstance(whole := _parse(text), (list, dict)):
        yield from ((f"{path}, item {n}", each) for n, each in enumerate(_samples_in(whole), 1))
        return
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if (record := _parse(line) or _parse_python(line)) is None and number < len(lines):
            cause = "is neither JSON nor a sample from Ceilometer's file publisher"
            raise FileError(path, number, cause, "Mend or remove the line")
        # A last line that is cut short, as in a file that is being written, is told as no sample.
        yield from ((f"{path}:{number}", each) for each in _samples_in(record))


def _samples_in(record: object) -> Iterator[object]:
    if isinstance(record, dict) and isinstance(record.get("payload"), list):
        record = record["payload"]
    for each in record if isinstance(record, list) else [record]:
        if isinstance(each, dict):
            each = {_ON_THE_BUS.get(key, key): value for key, value in each.items()}
        yield each


def _parse(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _parse_python(line: str) -> object:
    """A line as Python prints it, which is the file publisher's default. Nothing is run."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(_AsText().visit(ast.parse(line.strip(), mode="eval")))
    return None


class _AsText(ast.NodeTransformer):
    """Makes literals of what Python prints for a datetime, or for nan."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        numbers: list[Any] = [each.value for each in node.args if isinstance(each, ast.Constant)]
        if ast.unparse(node.func) != "datetime.datetime":
            return ast.Constant(ast.unparse(node))
        return ast.Constant(datetime(*numbers).isoformat())  # noqa: DTZ001

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(node.id)
