"""Inventories kept as CSV files and workbooks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from analytics.history.files.separators import rows_of, styles_of
from analytics.profile_sources.inventory.entry import DEPENDS_ON, ID, NAME, Listing, tidy
from analytics.workbook import open_workbook
from ceilometer_tiered.files import FileError, unfenced

_Row = tuple[int, Sequence[str]]

_ROWS_BEFORE_HEADER = 50
_LARGEST_UNPACKED = 64 << 20
_MARK = "\0"


def read_csv(text: str, listing: Listing) -> None:
    data = unfenced(text).encode()
    found = (
        (style, above, cells)
        for style, top in styles_of(data)
        for above, cells in enumerate(top[:_ROWS_BEFORE_HEADER])
        if _is_header(cells, listing)
    )
    if not (first := next(found, None)):
        raise _no_header(listing)
    style, above, header = first

    def may_run_on(cells: list[str]) -> bool:
        """Free text may run over lines, but not with what looks like a row in it."""
        return len(header) <= 2 or all(
            cell.partition("\n")[2].count(style.separator) < len(header) - 1
            for name, cell in zip(header, cells, strict=False)
            if listing.key_of(name) != DEPENDS_ON
        )

    body = style.tidied(data).decode().split("\n", above + 1)[-1]
    rows = rows_of(listing.path, body, style.separator, above + 1, may_run_on)
    _read_table(chain([(above + 1, header)], rows), listing, "", style.separator)
    _require_entries(listing)


def read_workbook(data: bytes, listing: Listing) -> None:
    """Read every sheet that has a header."""
    values, formulas = _load(data, listing, formulas=False), _load(data, listing, formulas=True)
    headed = False
    for sheet in values.worksheets:
        rows = _sheet_rows(sheet, formulas[sheet.title])
        for start, (_, cells) in enumerate(rows[:_ROWS_BEFORE_HEADER]):
            if _is_header(cells, listing):
                _read_table(iter(rows[start:]), listing, f"in sheet {sheet.title!r}, ")
                headed = True
                break
    if not headed:
        raise _no_header(listing)
    _require_entries(listing)


def _is_header(cells: Iterable[str], listing: Listing) -> bool:
    keys = set(map(listing.key_of, cells))
    return ID in keys and bool(keys - {ID, NAME, None})


def _no_header(listing: Listing) -> FileError:
    remedy = "Add a row that names the columns id, and criticality or depends_on"
    return FileError(listing.path, None, "has no header", remedy)


def _require_entries(listing: Listing) -> None:
    if not listing.entries:
        raise FileError(listing.path, None, "lists no resources", "Add a row for each")


def _read_table(rows: Iterator[_Row], listing: Listing, place: str, separator: str = "") -> None:
    _, header = next(rows)
    keys = list(map(listing.key_of, header))
    for line, cells in rows:
        if not any(map(tidy, cells)) or cells[0].lstrip().startswith("# "):
            continue
        if _is_header(cells, listing):
            # Joined exports repeat their header, not always in one order.
            header, keys = cells, list(map(listing.key_of, cells))
            continue
        if separator and any(map(tidy, cells[len(header) :])):
            cause = f"the header has {len(header)} cells, but this row has {len(cells)}"
            raise FileError(listing.path, line, cause, f"Quote any cell that holds {separator!r}")
        for key, cell in zip(keys, cells, strict=False):
            if key and key != NAME and cell.startswith(_MARK):
                cause = f"{place}{key} holds {cell[1:]}"
                remedy = "Open the workbook in a spreadsheet, mend the cell and save it"
                raise FileError(listing.path, line, cause, remedy)
        listing.add(zip(header, cells, strict=False), line, place)


def _load(data: bytes, listing: Listing, formulas: bool) -> Any:
    with open_workbook(listing.path, data, _LARGEST_UNPACKED, formulas=formulas) as book:
        return book


def _sheet_rows(sheet: Any, formulas: Any) -> list[_Row]:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    # The public iterators make up every empty cell, and one styled cell can be a million rows down.
    for (row, column), cell in sheet._cells.items():
        if text := _cell_text(cell, formulas.cell(row, column)):
            rows[row][column] = text
    for merged in sheet.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in range(merged.min_row, merged.max_row + 1):
                rows[row][merged.min_col] = text
    # One stray cell far to the right must not make every row that long.
    used = sorted({1, *(column for cells in rows.values() for column in cells)})
    return [
        (number, [cells.get(column, "") for column in used])
        for number, cells in sorted(rows.items())
    ]


def _cell_text(cell: Any, written: Any) -> str:
    """A cell's text. One with no value to trust starts with a mark that no text can hold."""
    if cell.data_type == "e":
        return f"{_MARK}the error {cell.value}"
    if cell.value is None:
        unworked = written.data_type == "f" and cell.data_type == "n"
        return f"{_MARK}a formula with no saved result" if unworked else ""
    whole = isinstance(cell.value, float) and cell.value.is_integer()
    return str(int(cell.value) if whole else cell.value)
