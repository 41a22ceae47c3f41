"""The tables in parsed JSON, in the shapes that APIs and data frames give them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from analytics.history._files.formats.range_results import is_result, series_in
from analytics.history._files.inference.cell_types import TIMES, CellType, cell_type
from analytics.history._files.inference.columns import METADATA, NAME, role_of, squeezed
from analytics.history._files.names import are_resources
from analytics.history._files.table import MOST_COLUMNS, column_of
from ceilometer_tiered.core import FieldError, Location, flatten_metadata

_DEEPEST = 32
_MOST_EMPTY_CELLS = 20_000_000
# Keys that wrap a table without naming it.
_WRAPPERS = {
    "aggregated", "body", "data", "datapoints", "history", "items", "mean", "measures",
    "metricdataresults", "metrics", "points", "records", "resources", "result", "results", "rows",
    "samples", "series", "timeseries", "value", "values",
}  # fmt: skip
# Keys whose own keys are columns.
_GROUPS = ("tags", "labels", "fields", "dimensions")

_role_of = lru_cache(maxsize=1024)(role_of)


@dataclass(frozen=True, eq=False)
class JsonTable:
    headers: Sequence[str]
    columns: Sequence[pa.Array]
    place: Callable[[int | None], Location]
    given: Mapping[str, str] = field(default_factory=dict)
    name: str = ""
    plain: bool = False


def is_record(value: object) -> bool:
    """An object with a time in it, and no table below."""
    return _is_dated(value) and not _is_table(value)


def tables_in(value: object, at: Location) -> Iterator[JsonTable]:
    for found in _search(value, at, {}):
        yield _named(found)


def _search(value: object, at: Location, given: dict[str, str]) -> Iterator[JsonTable]:
    if len(at) > _DEEPEST:
        raise FieldError(at, f"JSON is nested over {_DEEPEST} deep", "Flatten it")
    if isinstance(value, list):
        yield from _search_list(value, at, given)
    elif isinstance(value, dict):
        if value.get("status") == "error":
            cause = f"this is an error in place of results: {str(value.get('error'))[:200]}"
            raise FieldError(at, cause, "Mend the query, and save its answer again")
        given = given | _facts(value)
        if found := _frame(value, at):
            yield replace(found, given=given)
        else:
            for key, child in value.items():
                yield from _search(child, (*at, key), given)


def _search_list(items: list[Any], at: Location, given: dict[str, str]) -> Iterator[JsonTable]:
    if any(map(is_result, items)):
        _require_all(items, at, is_result, "a series with 'metric' and 'values'")
        for index, named, points in series_in(items):
            found = _rows(["timestamp", "value"], points, (*at, index, "values"))
            yield replace(found, given=named, plain=True)
    elif any(map(is_record, items)):
        yield replace(_records(items, at), given=given)
    elif any(map(_is_row, items[:3])):
        titled = isinstance(items[0], list) and all(
            isinstance(cell, str) and cell_type(cell) is CellType.TEXT for cell in items[0]
        )
        yield replace(_rows(items[0] if titled else (), items, at, titled), given=given)
    else:
        for index, item in enumerate(items):
            yield from _search(item, (*at, index), given)


def _named(found: JsonTable) -> JsonTable:
    """The keys above a table name its resource and then its meter, as in Gnocchi's aggregates."""
    given = dict(found.given)
    keys = [key for key in found.place(None) if isinstance(key, str) and key.strip()]
    names = [key for key in keys if squeezed(key) not in _WRAPPERS]
    names += [given.pop(NAME)] if NAME in given else []
    open_roles = [role for role in ("resource_id", "meter") if role not in given]
    if open_roles and len(names) >= len(open_roles):
        names[len(open_roles) - 1 :] = ["/".join(names[len(open_roles) - 1 :])]
        given |= dict(zip(open_roles, names, strict=True))
    return replace(found, given=given, name=names[0] if names else "")


def _facts(mapping: dict[str, Any]) -> dict[str, str]:
    """What an object says of all the tables in it."""
    flat = {key: cell for key, cell in mapping.items() if isinstance(cell, str)}
    for group in _GROUPS:
        if isinstance(mapping.get(group), dict):
            flat |= flatten_metadata(mapping[group])
    roles = {_role_of(key): text for key, text in flat.items() if text.strip()}
    # CloudWatch's label is the metric's name, unless a query has put the instance there.
    if "Label" in flat and NAME in roles and not are_resources([roles[NAME]]):
        roles.setdefault("meter", roles.pop(NAME))
    return {
        r: roles[r] for r in ("resource_id", "meter", "unit", "project_id", NAME) if r in roles
    } | ({"type": roles["type"]} if roles.get("type") in ("gauge", "delta", "cumulative") else {})


def _frame(mapping: dict[str, Any], at: Location) -> JsonTable | None:
    """A table kept by column, by time, or with its header apart."""
    headers, key = mapping.get("columns"), "data" if "data" in mapping else "values"
    if isinstance(headers, list) and isinstance(mapping.get(key), list):
        found = _rows([str(header) for header in headers], mapping[key], (*at, key))
        index = mapping.get("index")
        if isinstance(index, list) and len(index) == len(mapping[key]) and _are_times(index):
            columns = [column_of(index), *found.columns]
            return replace(found, headers=["timestamp", *found.headers], columns=columns)
        return found
    if _are_times(list(mapping)):
        rows = [cell if isinstance(cell, dict) else {"value": cell} for cell in mapping.values()]
        times = list(mapping)
        found = _records([{"timestamp": t, **row} for t, row in zip(times, rows, strict=True)], at)
        return replace(found, place=lambda row: at if row is None else (*at, times[row]))
    if mapping and all(isinstance(cell, dict) for cell in mapping.values()):
        first = next(iter(mapping.values()))
        if all(key.isdigit() for key in first) and any(_role_of(k) == "timestamp" for k in mapping):
            if any(cells.keys() != first.keys() for cells in mapping.values()):
                raise FieldError(at, "the columns have different rows", "Export it again")
            mapping = {name: [cells[row] for row in first] for name, cells in mapping.items()}
    lists = {key: cells for key, cells in mapping.items() if _is_column(cells)}
    if len(lists) < 2 or not any(_role_of(key) == "timestamp" for key in lists):
        return None
    if len(set(map(len, lists.values()))) > 1:
        raise FieldError(at, "the columns differ in length", "Give each a cell for every time")
    return JsonTable(list(lists), [column_of(cells) for cells in lists.values()], lambda _: at)


def _records(items: list[Any], at: Location) -> JsonTable:
    _require_all(items, at, lambda item: isinstance(item, dict), "an object, as the others are")
    rows = [_flattened(item) for item in items]
    headers = list(dict.fromkeys(key for row in rows for key in row))
    empty = len(headers) * len(rows) - sum(map(len, rows))
    if len(headers) > MOST_COLUMNS or empty > _MOST_EMPTY_CELLS:
        raise FieldError(at, "the objects have too many different keys", "Give each the same keys")
    columns = [column_of([row.get(header) for row in rows]) for header in headers]
    return JsonTable(headers, columns, lambda row: at if row is None else (*at, row))


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    if dict not in set(map(type, record.values())):
        return record
    flat = {}
    for key, cell in record.items():
        if not isinstance(cell, dict):
            flat[key] = cell
        elif (_role_of(f"{key}.") or "") == METADATA:
            flat |= flatten_metadata(cell, METADATA)
        else:
            prefix = "" if key in _GROUPS or key in _WRAPPERS else f"{key}."
            flat |= {prefix + name: each for name, each in _flattened(cell).items()}
    return flat


def _rows(headers: Sequence[str], rows: list[Any], at: Location, skipped: int = 0) -> JsonTable:
    width = len(headers) or next(len(row) for row in rows if isinstance(row, list))
    fits = lambda row: isinstance(row, list) and len(row) == width  # noqa: E731
    _require_all(rows, at, fits, f"a list of {width} cells")
    columns = [column_of(cells) for cells in zip(*rows[skipped:], strict=True)]
    return JsonTable(headers, columns, lambda row: at if row is None else (*at, row + skipped))


def _require_all(items: list[Any], at: Location, fits: Callable[[Any], bool], what: str) -> None:
    for index, item in enumerate(items):
        if not fits(item):
            raise FieldError((*at, index), f"this entry is not {what}", "Mend or remove it")


def _is_scalar(cell: object) -> bool:
    return not isinstance(cell, list | dict)


def _is_time(cell: object) -> bool:
    return _is_scalar(cell) and cell_type(str(cell)) in TIMES


def _is_dated(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    if any(_role_of(key) == "timestamp" and _is_scalar(cell) for key, cell in value.items()):
        return True
    cells = value.values()
    return all(map(_is_scalar, cells)) and any(
        cell_type(str(cell)) is CellType.DATE for cell in cells
    )


def _are_times(cells: Sequence[object]) -> bool:
    return bool(cells) and _is_time(cells[0]) and _is_time(cells[-1])


def _is_column(cells: object) -> bool:
    return isinstance(cells, list) and bool(cells) and _is_scalar(cells[0])


def _is_row(cells: object) -> bool:
    return (
        isinstance(cells, list)
        and len(cells) > 1
        and all(map(_is_scalar, cells))
        and any(map(_is_time, cells[:50]))
    )


def _is_table(value: object) -> bool:
    """Whether it holds history itself, so that a time beside it only dates the export."""
    if isinstance(value, dict):
        return _are_times(list(value)) or any(map(_is_table, value.values()))
    if not isinstance(value, list) or not value:
        return False
    first = value[0]
    return _is_row(first) or _is_dated(first) or _is_table(first) or _are_times(value)
