"""What sysstat's `sadf -d` prints: a table for each activity, between restarts and comments."""

import re
from collections import defaultdict
from collections.abc import Iterator

from analytics.history.files.content import Content
from analytics.history.files.delimited import split_line
from analytics.history.files.table import Table, at_lines, column_of

# A spreadsheet may have saved it again, with quotes and another separator.
_HEADER = re.compile(
    r'^[#" ]*+hostname[" ]*+([;,\t])[" ]*+interval[" ]*+\1[" ]*+timestamp[" ]*+\1',
    re.MULTILINE | re.IGNORECASE,
)
_EVENT = re.compile(r"LINUX-RESTART|COM ")
# Columns that say which part of the host a row is of.
_PARTS = {
    "BAT", "BUS", "CPU", "DEV", "DEVICE", "FAN", "FCHOST", "FILESYSTEM", "IFACE", "IN", "INTR",
    "MOUNTPOINT", "TEMP", "TTY",
}  # fmt: skip
_WHOLE_HOST = ("-1", "-1.0", "all", "sum")
_FIXED = 3


def is_sadf(data: bytes) -> bool:
    return bool(_HEADER.search(data[:10_000].decode(errors="ignore")))


def sadf_tables(content: Content) -> Iterator[Table]:
    activities: dict[tuple[str, ...], dict[int, list[str]]] = defaultdict(dict)
    header, separator = tuple[str, ...](), ";"
    for number, line in enumerate(content.text().split("\n"), 1):
        if titles := _HEADER.match(line):
            separator = titles[1]
        cells = [cell.strip() for cell in split_line(line, separator)]
        while len(cells) > (0 if titles else len(header)) and not cells[-1]:
            cells.pop()
        if titles and "[...]" in line:
            raise content.error(
                "has all its activities on one line", "Run sadf -d without -h", number
            )
        if titles and len(cells) > _FIXED:
            header = tuple(cells)
        elif len(cells) > _FIXED and _EVENT.match(cells[_FIXED]):
            continue
        elif not header and len(cells) > _FIXED and cells[1].isdigit():
            content.notify("rows above the first header are left out; put theirs back to read them")
        elif header and any(cells) and not line.startswith("#"):
            # Interrupts have a count for all processors, then one for each.
            if len(cells) < len(header) or (len(cells) > len(header) and header[-1][-1] != "*"):
                cause = f"the header has {len(header)} cells, but this row has {len(cells)}"
                raise content.error(cause, "Mend the row, or run sadf -d again", number)
            activities[header][number] = cells
    for header, rows in activities.items():
        if header[_FIXED] == "manufact" or "idvendor" in header:
            content.notify("the list of USB devices is not read")
        else:
            yield _table(content, header, rows)


def _table(content: Content, header: tuple[str, ...], rows: dict[int, list[str]]) -> Table:
    parts = [index for index, name in enumerate(header) if name.upper() in _PARTS]
    meters = {index: header[index] for index in range(_FIXED, len(header)) if index not in parts}
    if header[-1].endswith("*"):
        meters[len(header) - 1] = "intr/s"
        content.notify("interrupts are read for all processors together")
    if "atmptf/s" in header:
        # NFS has a retrans/s too, and later releases of sysstat give TCP's this name.
        meters = {index: name.replace("retrans", "retrseg") for index, name in meters.items()}
    resources = [
        "/".join([row[0], *(_part(header[i], row[i]) for i in parts if row[i] not in _WHOLE_HOST)])
        for row in rows.values()
    ]
    columns = [resources, *([row[index] for row in rows.values()] for index in (2, *meters))]
    headers = ["resource_id", "timestamp", *meters.values()]
    return Table(headers, list(map(column_of, columns)), at_lines(list(rows)))


def _part(column: str, name: str) -> str:
    return f"{column.lower()}{name}" if name.isdigit() else name.lstrip("/") or "root"
