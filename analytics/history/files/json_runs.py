"""The runs of points in parsed JSON, each with everything that the objects around it say."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from analytics.history.files.columns import METADATA, SELECTOR, role_of
from analytics.history.files.folders import are_resources
from analytics.history.files.table import MOST_COLUMNS, TIMES, Holds, cell_type
from ceilometer_tiered.core import FieldError, Location, flatten_metadata

_DEEPEST, _MOST_EMPTY_CELLS = 32, 20_000_000
_NESTED = (list, dict)
# Keys whose own keys are columns.
_GROUPS = ("tags", "labels", "fields", "dimensions", "data", "values", "metrics")
_TAG = re.compile(r"([A-Za-z_][\w.-]*)[:=]([^/\s].*)")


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
    nested = [cell for cell in value.values() if isinstance(cell, _NESTED)]
    if any(role_of(k) == "timestamp" and not isinstance(v, _NESTED) for k, v in value.items()):
        return not any(map(_is_table, nested))
    if not nested:
        return Holds.DATE in map(cell_type, value.values())
    inner = (pair for each in nested if isinstance(each, dict) for pair in each.items())
    is_timed = any(role_of(key) == "timestamp" and _is_time(cell) for key, cell in inner)
    return is_timed and not any(map(_is_table, nested))


def runs_in(value: object, at: Location) -> list[Run]:
    if len(at) > _DEEPEST:
        raise FieldError(at, f"JSON is nested over {_DEEPEST} deep", "Flatten it")
    if isinstance(value, list):
        return _runs_in_list(value, at)
    if not isinstance(value, dict):
        return []
    if value.get("status") == "error":
        cause = f"this is an error in place of results: {str(value.get('error'))[:200]}"
        raise FieldError(at, cause, "Mend the query, and save its answer again")
    if result := _result(value, at):
        return [result]
    run, used = _frame(value, at)
    runs, said = [run] if run else [], {}
    for key, child in value.items():
        if key not in used and (below := runs_in(child, (*at, key))):
            runs += below
        elif key not in used and child != []:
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


def _runs_in_list(items: list[Any], at: Location) -> list[Run]:
    if any(map(is_record, items)):
        return [_records(items, at, range(len(items)))]
    if not any(map(_is_row, items[:3])):
        return [run for index, item in enumerate(items) for run in runs_in(item, (*at, index))]
    first = items[0] if isinstance(items[0], list) else []
    are_columns = len(items) > 1 and _are_times(first) and not _is_row(items[1])
    if are_columns and all(isinstance(x, list) and len(x) == len(first) for x in items):
        return [Run((), items, at)]
    is_titled = all(isinstance(cell, str) and cell_type(cell) is Holds.TEXT for cell in first)
    return [_rows(first, items, at, 1) if first and is_titled else _rows((), items, at)]


def _frame(mapping: dict[str, Any], at: Location) -> tuple[Run | None, set[str]]:
    """Any table that is kept by column, by time or with its header apart, and the keys it uses."""
    lists = {key: cells for key, cells in mapping.items() if isinstance(cells, list) and cells}
    titles = "columns" if "columns" in mapping else "labels"
    key = next((key for key in lists if isinstance(lists[key][0], list) and key != titles), "")
    if key and titles in lists and not _tags(lists[titles]):
        run = _rows(list(map(str, lists[titles])), lists[key], (*at, key))
        if len(index := lists.get("index", ())) == len(lists[key]) and _are_times(index):
            run.headers, run.columns = ["timestamp", *run.headers], [index, *run.columns]
        return run, {titles, "index", key}
    if _are_times(list(mapping)) and not any(map(_is_table, mapping.values())):
        cells = (cell if isinstance(cell, dict) else {"value": cell} for cell in mapping.values())
        records = [{"timestamp": time, **row} for time, row in zip(mapping, cells, strict=True)]
        return _records(records, at, list(mapping)), set(mapping)
    if "timestamp" not in map(role_of, mapping):
        return None, set()
    # pandas numbers the cells of each column.
    if all(isinstance(cells, dict) and "".join(cells).isdigit() for cells in mapping.values()):
        rows = next(iter(mapping.values()))
        if any(cells.keys() != rows.keys() for cells in mapping.values()):
            raise FieldError(at, "the columns have different rows", "Export it again")
        lists = {key: [cells[row] for row in rows] for key, cells in mapping.items()}
    lists = {
        k: v for k, v in lists.items() if k not in _GROUPS[:2] and not isinstance(v[0], _NESTED)
    }
    if len(lists) < 2 or "timestamp" not in map(role_of, lists):
        return None, set()
    if len(set(map(len, lists.values()))) > 1:
        raise FieldError(at, "the columns differ in length", "Give each a cell for every time")
    return Run(list(lists), list(lists.values()), at), set(lists)


def _result(result: dict[str, Any], at: Location) -> Run | None:
    """A series in an answer of Prometheus' query API, if it is one."""
    if not isinstance(result.get("metric"), dict):
        return None
    lists = {key: cells for key, cells in result.items() if isinstance(cells, list)}
    found = [lists[key] for key in ("values", "value", "histograms") if key in lists]
    if all(each and isinstance(each[0], dict) for each in found):
        return None
    points = lists.get("values", [result["value"]] if "value" in result else [])
    if points and len(lists.get("timestamps", ())) == len(points):
        # VictoriaMetrics exports the two apart.
        points = list(map(list, zip(lists["timestamps"], points, strict=True)))
    run = _rows(["timestamp", "value"], points, (*at, "values"))
    # A division by zero is no sample.
    run.columns = [run.columns[0], [None if v in ("+Inf", "-Inf") else v for v in run.columns[1]]]
    run.keys[SELECTOR] = json.dumps({key: str(text) for key, text in result["metric"].items()})
    return run


def _records(items: list[Any], at: Location, places: Sequence[str | int]) -> Run:
    _require([isinstance(item, dict) for item in items], at, "an object")
    rows = list(map(_flattened, items))
    headers = list(dict.fromkeys(key for row in rows for key in row))
    empty = len(headers) * len(rows) - sum(map(len, rows))
    if len(headers) > MOST_COLUMNS or empty > _MOST_EMPTY_CELLS:
        raise FieldError(at, "the objects have too many different keys", "Give each the same keys")
    return Run(headers, [[row.get(key) for row in rows] for key in headers], at, places)


def _rows(headers: Sequence[str], rows: list[Any], at: Location, skipped: int = 0) -> Run:
    width = len(headers) or next(len(row) for row in rows if isinstance(row, list))
    _require([type(x) is list and len(x) == width for x in rows], at, f"a list of {width} cells")
    columns = list(zip(*rows[skipped:], strict=True)) or [()] * width
    return Run(headers, columns, at, range(skipped, len(rows)))


def _require(fits: list[bool], at: Location, what: str) -> None:
    if not all(fits):
        raise FieldError((*at, fits.index(False)), f"this entry is not {what}", "Mend or remove it")


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Every cell of an object, at any depth, each under a name of its own."""
    flat = {key: cell for key, cell in record.items() if not isinstance(cell, _NESTED)}
    for key, cell in record.items() if len(flat) < len(record) else ():
        tags = _tags(cell) if isinstance(cell, list) else {}
        if isinstance(inner := tags or cell, list):
            # With a blank, so that [2, 3] is never taken for a number with a decimal comma.
            flat[key] = ", ".join(map(str, inner))
        elif isinstance(inner, dict) and role_of(f"{key}.") == METADATA:
            flat |= flatten_metadata(inner, METADATA)
        elif isinstance(inner, dict):
            is_group = tags or key in _GROUPS
            for name, each in _flattened(inner).items():
                flat[name if is_group and name not in flat else f"{key}.{name}"] = each
    return flat


def _tags(items: list[Any]) -> dict[str, Any]:
    """The labels in a list such as ["host:a"] or [{"Name": "host", "Value": "a"}], if it is one."""
    tags = {}
    for item in items:
        found = _TAG.fullmatch(item) if isinstance(item, str) else None
        is_pair = isinstance(item, dict) and [k.lower() for k in item][1:] == ["value"]
        name, text = found.groups() if found else item.values() if is_pair else (None, None)
        if not isinstance(name, str) or name in tags:
            return {}
        tags[name] = text
    return tags


def _is_time(cell: object) -> bool:
    return not isinstance(cell, _NESTED) and cell_type(cell) in TIMES


def _are_times(cells: Sequence[object]) -> bool:
    return bool(cells) and _is_time(cells[0]) and _is_time(cells[-1])


def _is_row(cells: object) -> bool:
    if not isinstance(cells, list) or any(isinstance(cell, _NESTED) for cell in cells):
        return False
    return len(cells) > 1 and any(map(_is_time, cells[:50]))


def _is_table(value: object) -> bool:
    """Whether it holds history itself, so that a time beside it only dates the export."""
    if isinstance(value, dict):
        return _are_times(list(value)) or any(map(_is_table, value.values()))
    items = value if isinstance(value, list) else []
    return _are_times(items) or any(_is_row(x) or _is_table(x) or is_record(x) for x in items)
