"""The runs of points in parsed JSON, each with everything that the objects around it say."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from analytics.history.files.columns import METADATA, SELECTOR, role_of
from analytics.history.files.folders import are_resources
from analytics.history.files.table import MOST_COLUMNS, TIMES, Holds, cell_type
from ceilometer_tiered.core import FieldError, Location, flatten_metadata

_DEEPEST = 32
_MOST_EMPTY_CELLS = 20_000_000
# Keys whose own keys are columns.
_GROUPS = ("tags", "labels", "fields", "dimensions", "data", "values", "metrics")
_TAG = re.compile(r"([A-Za-z_][\w.-]*)[:=]([^/\s].*)")

_role_of = lru_cache(maxsize=1024)(role_of)


@dataclass(eq=False)
class Run:
    headers: Sequence[str]
    columns: Sequence[Sequence[Any]]
    at: Location
    # The key or index of each row, if it has one of its own.
    rows: Sequence[str | int] = ()
    keys: dict[str, Any] = field(default_factory=dict)


def is_record(value: object) -> bool:
    """Whether it is an object with a time in it, and no table below."""
    if not isinstance(value, dict):
        return False
    nested = [cell for cell in value.values() if not _is_scalar(cell)]
    if any(_role_of(key) == "timestamp" and _is_scalar(cell) for key, cell in value.items()):
        return not any(map(_is_table, nested))
    if not nested:
        return any(cell_type(str(cell)) is Holds.DATE for cell in value.values())
    return not any(map(_is_table, nested)) and any(
        _role_of(key) == "timestamp" and _is_time(cell)
        for each in nested
        for key, cell in (each.items() if isinstance(each, dict) else ())
    )


def runs_in(value: object, at: Location) -> list[Run]:
    if len(at) > _DEEPEST:
        raise FieldError(at, f"JSON is nested over {_DEEPEST} deep", "Flatten it")
    if isinstance(value, list):
        if any(map(is_record, value)):
            return [_records(value, at)]
        if any(map(_is_row, value[:3])):
            if len(value) > 1 and _are_columns(value):
                return [Run((), value, at)]
            titled = isinstance(value[0], list) and all(
                isinstance(cell, str) and cell_type(cell) is Holds.TEXT for cell in value[0]
            )
            return [_rows(value[0] if titled else (), value, at, titled)]
        return [run for index, item in enumerate(value) for run in runs_in(item, (*at, index))]
    if not isinstance(value, dict):
        return []
    if value.get("status") == "error":
        cause = f"this is an error in place of results: {str(value.get('error'))[:200]}"
        raise FieldError(at, cause, "Mend the query, and save its answer again")
    if _is_result(value):
        return [_result(value, at)]
    runs, rest = _frame(value, at)
    said = {}
    for key, child in rest.items():
        if below := runs_in(child, (*at, key)):
            runs += below
        elif child != []:
            said[key] = child
    facts = _flattened(said) if runs else {}
    # CloudWatch's label is the metric's name, unless a query has put the instance there.
    if isinstance(label := facts.get("Label"), str) and not are_resources([label]):
        facts["metric" if "metric" not in facts else "Label"] = facts.pop("Label")
    for run in runs:
        for key, cell in facts.items():
            while key in run.keys:
                key = f"outer {key}"
            run.keys[key] = cell
    return runs


def _frame(mapping: dict[str, Any], at: Location) -> tuple[list[Run], dict[str, Any]]:
    """Any table that is kept by column, by time or with its header apart, and the other keys."""

    def without(*used: str) -> dict[str, Any]:
        return {key: cell for key, cell in mapping.items() if key not in used}

    titles = "columns" if "columns" in mapping else "labels"
    key = next((key for key, rows in mapping.items() if _holds_lists(rows) and key != titles), "")
    if key and isinstance(headers := mapping.get(titles), list) and not _tags(headers):
        run = _rows([str(header) for header in headers], mapping[key], (*at, key))
        index = mapping.get("index")
        if isinstance(index, list) and len(index) == len(mapping[key]) and _are_times(index):
            run.headers, run.columns = ["timestamp", *run.headers], [index, *run.columns]
        return [run], without(titles, "index", key)
    if _are_times(list(mapping)) and not any(map(_is_table, mapping.values())):
        cells = (cell if isinstance(cell, dict) else {"value": cell} for cell in mapping.values())
        run = _records([{"timestamp": t, **row} for t, row in zip(mapping, cells, strict=True)], at)
        run.rows = list(mapping)
        return [run], {}
    if not any(_role_of(key) == "timestamp" for key in mapping):
        return [], mapping
    if all(isinstance(cells, dict) and "".join(cells).isdigit() for cells in mapping.values()):
        first = next(iter(mapping.values()))
        if any(cells.keys() != first.keys() for cells in mapping.values()):
            raise FieldError(at, "the columns have different rows", "Export it again")
        mapping = {name: [cells[row] for row in first] for name, cells in mapping.items()}
    lists = {
        key: cells
        for key, cells in mapping.items()
        if isinstance(cells, list) and cells and _is_scalar(cells[0]) and key not in _GROUPS[:2]
    }
    if len(lists) < 2 or not any(_role_of(key) == "timestamp" for key in lists):
        return [], mapping
    if len(set(map(len, lists.values()))) > 1:
        raise FieldError(at, "the columns differ in length", "Give each a cell for every time")
    return [Run(list(lists), list(lists.values()), at)], without(*lists)


def _is_result(value: dict[str, Any]) -> bool:
    return isinstance(value.get("metric"), dict) and any(
        isinstance(value.get(key), list) and (not value[key] or not isinstance(value[key][0], dict))
        for key in ("values", "value", "histograms")
    )


def _result(result: dict[str, Any], at: Location) -> Run:
    """A series in an answer of Prometheus' query API."""
    points = result.get("values")
    if not isinstance(points, list):
        points = [result["value"]] if "value" in result else []
    elif isinstance(times := result.get("timestamps"), list) and len(times) == len(points):
        # VictoriaMetrics exports the two apart.
        points = [list(pair) for pair in zip(times, points, strict=True)]
    run = _rows(["timestamp", "value"], points, (*at, "values"))
    # A division by zero is no sample.
    values = [None if cell in ("+Inf", "-Inf") else cell for cell in run.columns[1]]
    labels = json.dumps({key: str(text) for key, text in result["metric"].items()})
    return Run(run.headers, [run.columns[0], values], run.at, run.rows, {SELECTOR: labels})


def _records(items: list[Any], at: Location) -> Run:
    _require_all(items, at, lambda item: isinstance(item, dict), "an object, as the others are")
    rows = [_flattened(item) for item in items]
    headers = list(dict.fromkeys(key for row in rows for key in row))
    empty = len(headers) * len(rows) - sum(map(len, rows))
    if len(headers) > MOST_COLUMNS or empty > _MOST_EMPTY_CELLS:
        raise FieldError(at, "the objects have too many different keys", "Give each the same keys")
    return Run(headers, [[row.get(key) for row in rows] for key in headers], at, range(len(rows)))


def _rows(headers: Sequence[str], rows: list[Any], at: Location, skipped: int = 0) -> Run:
    width = len(headers) or next(len(row) for row in rows if isinstance(row, list))
    fits = lambda row: isinstance(row, list) and len(row) == width  # noqa: E731
    _require_all(rows, at, fits, f"a list of {width} cells")
    columns = list(zip(*rows[skipped:], strict=True)) or [()] * width
    return Run(headers, columns, at, range(skipped, len(rows)))


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Every cell of an object, at any depth, each under a name of its own."""
    if not {dict, list} & set(map(type, record.values())):
        return record
    flat = {key: cell for key, cell in record.items() if _is_scalar(cell)}
    for key, cell in record.items():
        if tags := _tags(cell):
            cell, is_group = tags, True
        else:
            is_group = key in _GROUPS
        if isinstance(cell, list):
            # With a blank, so that [2, 3] is never taken for a number with a decimal comma.
            flat[key] = ", ".join(map(str, cell))
        elif isinstance(cell, dict) and _role_of(f"{key}.") == METADATA:
            flat |= flatten_metadata(cell, METADATA)
        elif isinstance(cell, dict):
            for name, each in _flattened(cell).items():
                flat[name if is_group and name not in flat else f"{key}.{name}"] = each
    return flat


def _tags(cell: object) -> dict[str, Any]:
    """The labels in a list such as ["host:a"] or [{"Name": "host", "Value": "a"}], if it is one."""
    tags = {}
    for item in cell if isinstance(cell, list) else ():
        found = _TAG.fullmatch(item) if isinstance(item, str) else None
        is_pair = isinstance(item, dict) and [k.lower() for k in item][1:] == ["value"]
        name, text = found.groups() if found else item.values() if is_pair else (None, None)
        if not isinstance(name, str) or name in tags:
            return {}
        tags[name] = text
    return tags


def _require_all(items: list[Any], at: Location, fits: Callable[[Any], bool], what: str) -> None:
    for index, item in enumerate(items):
        if not fits(item):
            raise FieldError((*at, index), f"this entry is not {what}", "Mend or remove it")


def _holds_lists(cells: object) -> bool:
    return isinstance(cells, list) and bool(cells) and isinstance(cells[0], list)


def _is_scalar(cell: object) -> bool:
    return not isinstance(cell, list | dict)


def _is_time(cell: object) -> bool:
    return _is_scalar(cell) and cell_type(str(cell)) in TIMES


def _are_times(cells: Sequence[object]) -> bool:
    return bool(cells) and _is_time(cells[0]) and _is_time(cells[-1])


def _are_columns(lists: list[Any]) -> bool:
    """Whether the first list is of times, and the others are of as many values."""
    if not all(isinstance(each, list) and len(each) == len(lists[0]) for each in lists):
        return False
    return _are_times(lists[0]) and not _is_row(lists[1])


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
    return isinstance(value, list) and (
        _are_times(value)
        or any(_is_row(item) or _is_table(item) or is_record(item) for item in value)
    )
