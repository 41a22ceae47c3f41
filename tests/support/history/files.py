"""Small files, written and read back."""

import io
import json

import openpyxl

from analytics.history.request import Dialect
from analytics.history.sources import read_history

T = 1705881600
AT = ["2024-01-22T00:00:00Z", "2024-01-22T00:05:00Z"]


def write(path, content):
    if isinstance(content, list | dict):
        content = json.dumps(content, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, content=None, **dialect):
    """Each series' values, by seconds after T."""
    if content is not None:
        write(path, content)
    return {
        tuple(each.key): dict(zip((each.times - T).tolist(), each.values.tolist(), strict=True))
        for each in read_history([path], Dialect(**dialect))
    }


def lines(*documents):
    return "".join(f"{json.dumps(document)}\n" for document in documents)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()
