"""Which column of a table is which: as told, else by its name, else by what it holds."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pyarrow as pa

from analytics.compute.arrays import Ints
from analytics.history._dialect import Dialect, Notify
from analytics.history._files.collector import KINDS
from analytics.history._files.inference.cell_types import (
    NUMBERS,
    TIMES,
    CellType,
    cell_type,
    column_type,
)
from analytics.history._files.inference.cells import Labels
from analytics.history._files.inference.columns import (
    IGNORE,
    NAME,
    REQUIRED,
    listed,
    named_columns,
    position_of,
    squeezed,
)
from analytics.history._files.names import are_resources
from analytics.history._files.table import Table
from ceilometer_tiered.core import TieredError, suggest
from ceilometer_tiered.core.times import DAY

# Numbers that are no measurements.
_NOT_A_METER = re.compile(r"|unnamed\d+|indexlevel\d+|index|row|no|nr|id|interval|step|period")
_IDENTIFIER = re.compile(r"(?:^|[\W_]|item)id$|(?:^|[\W_a-z])I[dD]$")
# In a wide table, these may just as well be meters.
_WEAK_VALUES = ("volume", "measure", "reading", "y")


@dataclass(frozen=True)
class Layout:
    # Several columns in one role are joined, as a date and a time are.
    roles: dict[str, list[int]]
    # The columns of values, with their headers.
    values: dict[int, str]
    # The role that those headers fill, if the table is wide.
    across: str | None
    # The columns that were empty, with their headers.
    empty: dict[int, str] = field(default_factory=dict)

    def with_late_series(self, more: Table) -> "Layout":
        """The layout for more rows, in which a wide table's empty columns may have filled."""
        late = {
            index: header
            for index, header in self.empty.items()
            if self.across and index not in self.values
            if column_type(more.columns[index]) in NUMBERS
        }
        return replace(self, values=self.values | late)


def lay_out(table: Table, dialect: Dialect, notify: Notify) -> Layout:
    if table.plain:
        roles = {role: [index] for index, role in enumerate(table.headers)}
        return Layout(roles, dict.fromkeys(roles.pop("value"), "value"), None)
    return _ColumnSearch(table, dialect, notify).run()


class _ColumnSearch:
    def __init__(self, table: Table, dialect: Dialect, notify: Notify) -> None:
        self._table = table
        self._dialect = dialect
        self._notify = notify
        self._type_of = cache(lambda index: column_type(table.columns[index]))
        self._headers = [header.strip() for header in table.headers] or self._made_up_headers()
        self._named = named_columns(self._headers)
        self._roles: dict[str, list[int]] = {}
        self._spare = dict.fromkeys(range(len(self._headers)))

    def run(self) -> Layout:
        self._take_as_told()
        dates = [i for i in self._spare if cell_type(self._headers[i]) is CellType.DATE]
        transposed = len(dates) > 1 and "timestamp" not in {*self._named, *self._roles}
        if transposed:
            self._take("value", *dates)
        elif "timestamp" not in self._roles:
            self._take_times()
        self._take_named()
        wide = "value" not in self._roles and self._take_values()
        values = {index: self._headers[index] for index in self._roles.pop("value")}
        wide = wide or len(values) > 1
        self._take_name(wide and not transposed)
        self._take_distinctions()
        self._mention_spare()
        if wide:
            self._require_distinct(values)
        across = "timestamp" if transposed else self._across(values.values()) if wide else None
        empty = {i: self._headers[i] for i in self._holding(CellType.EMPTY)}
        series = {i: header for i, header in empty.items() if not _is_no_meter(header)}
        return Layout(self._roles, values, across, series)

    def _take(self, role: str, *indices: int) -> None:
        self._roles.setdefault(role, []).extend(indices)
        for index in indices:
            self._spare.pop(index, None)

    def _called(self, role: str) -> list[int]:
        found = [index for index in self._named.get(role, ()) if index in self._spare]
        if len(found) > 1 and len({squeezed(self._headers[index]) for index in found[:2]}) == 1:
            raise TieredError(f"two columns are named {role!r}", "Remove or rename one")
        return found

    def _holding(self, *types: CellType) -> list[int]:
        return [index for index in self._spare if self._type_of(index) in types]

    def _shown(self, indices: Iterable[int]) -> str:
        return listed([self._headers[index] or f"column {index + 1}" for index in indices])

    def _take_as_told(self) -> None:
        for role, header in self._dialect.columns:
            index = position_of(header, self._headers)
            if index is None:
                raise TieredError(f"no column is named {header!r}", suggest(header, self._headers))
            self._take(role, index)
        self._roles.pop(IGNORE, None)

    def _take_times(self) -> None:
        named = self._called("timestamp")
        # A column called 'time' may hold durations, or only the time of day.
        found = [index for index in named if self._type_of(index) in TIMES] or [
            index for index in named if self._type_of(index) is not CellType.CLOCK
        ]
        if not found and (found := self._holding(CellType.DATE) or self._holding(CellType.EPOCH)):
            self._notify(f"times are read from {self._shown(found[:1])}")
        if not (found := found or named):
            raise TieredError(
                f"no column holds times; found {self._shown(self._spare)}",
                "Name it with --assume-column timestamp=HEADER",
            )
        self._take("timestamp", found[0])
        first = str(self._table.columns[found[0]][:1].to_pylist())
        if self._type_of(found[0]) is CellType.DATE and ":" not in first.replace("00:00:00", ""):
            self._take("timestamp", *self._holding(CellType.CLOCK)[:1])

    def _take_named(self) -> None:
        for role in self._named:
            if role in self._roles or role in ("timestamp", "value", NAME):
                continue
            found = self._called(role)
            if role == "type":
                found = [index for index in found if _holds_kinds(self._table.columns[index])]
            if found:
                self._take(role, found[0])

    def _take_values(self) -> bool:
        """Whether their headers name series."""
        named = self._called("value")
        if named and ("meter" in self._roles or squeezed(self._headers[named[0]]) == "value"):
            self._take("value", named[0])
            return False
        numbers = [
            index
            for index in self._holding(*NUMBERS)
            if not _is_no_meter(self._headers[index])
            and index not in self._named.get("timestamp", ())
        ]
        if named and (len(numbers) < 2 or squeezed(self._headers[named[0]]) not in _WEAK_VALUES):
            self._take("value", named[0])
            return False
        # With no numbers at all, the first cell that should be one makes the clearest error.
        if not (numbers := numbers or [*self._spare][:1] * (len(self._spare) == 1)):
            raise TieredError(
                f"no column holds values; found {self._shown(range(len(self._headers)))}",
                "Write plain numbers, or name the column with --assume-column value=HEADER",
            )
        self._take("value", *numbers)
        return len(numbers) > 1 or not self._has("meter")

    def _has(self, role: str) -> bool:
        return role in self._roles or role in self._table.given

    def _take_name(self, wide: bool) -> None:
        open_roles = [r for r in ("meter", "resource_id")[wide:] if not self._has(r)]
        # Data sets for anomaly detection have a 'label' of 0 or 1.
        found = [index for index in self._called(NAME) if self._type_of(index) is CellType.TEXT]
        if found and open_roles:
            names = Labels.of(self._table.columns[found[0]]).names[:-1]
            self._take(open_roles[-1 if are_resources(names) else 0], found[0])

    def _take_distinctions(self) -> None:
        """Where rows share a time and a series, another column must say which series each is of."""
        known = {squeezed(self._headers[i]) for at in self._roles.values() for i in at}
        if not self._spare or known >= {"timestamp", "resourceid", "meter"}:
            return
        columns = self._table.columns
        spare = [
            index
            for index in self._spare
            if self._type_of(index) is CellType.TEXT or _IDENTIFIER.search(self._headers[index])
        ]
        keys = np.zeros(len(columns[0]), np.int64)
        for role in (*REQUIRED, "granularity") if spare else ():
            for index in self._roles.get(role, ()):
                keys = _refined(keys, Labels.of(columns[index]))
        for index in spare:
            labels = Labels.of(columns[index])
            if len(labels.names) > len(keys) / 2 + 1:
                continue
            finer = _refined(keys, labels)
            if finer.max() + 1 > 1.25 * (keys.max() + 1) or self._names_resources(index, labels):
                keys = finer
                self._take("resource_id", index)
                self._notify(
                    f"resources are told apart by {self._shown(self._roles['resource_id'])}; "
                    "--assume-column says otherwise"
                )

    def _names_resources(self, index: int, labels: Labels) -> bool:
        """Resources that are polled at different moments share no times."""
        is_id = _IDENTIFIER.search(self._headers[index]) or are_resources(labels.names[:-1])
        return bool(is_id) and not self._has("resource_id") and not self._dialect.resource

    def _mention_spare(self) -> None:
        filled = [i for i in self._spare if self._type_of(i) is not CellType.EMPTY]
        if filled:
            self._notify(f"these columns are not read: {self._shown(filled)}")
        if "value" not in self._named and (
            empty := [i for i in self._holding(CellType.EMPTY) if self._headers[i]]
        ):
            self._notify(f"these columns are empty: {self._shown(empty)}")

    def _require_distinct(self, values: dict[int, str]) -> None:
        seen = set()
        for header in values.values():
            if header in seen:
                raise TieredError(f"two columns are named {header!r}", "Remove or rename one")
            seen.add(header)

    def _across(self, headers: Iterable[str]) -> str:
        if self._has("resource_id"):
            if "meter" in self._roles:
                raise TieredError(
                    f"any of {listed(list(headers))} could be the value",
                    "Choose one with --assume-column value=HEADER",
                )
            return "meter"
        if self._has("meter") or self._dialect.meter:
            return "resource_id"
        if not self._dialect.resource and are_resources(list(headers)):
            self._notify("each column is read as a resource; --assume-resource makes them meters")
            return "resource_id"
        return "meter"

    def _made_up_headers(self) -> list[str]:
        columns = self._table.columns
        headers = [f"column {number}" for number in range(1, len(columns) + 1)]
        if self._dialect.columns:
            return headers
        types = [self._type_of(index) for index in range(len(columns))]
        stamp = next((types.index(held) for held in TIMES if held in types), 0)
        texts = [i for i, held in enumerate(types) if held is CellType.TEXT and i != stamp]
        numbers = [i for i, held in enumerate(types) if held in NUMBERS and i != stamp]
        guessed = {stamp: "timestamp", **dict(zip(texts, ("resource_id", "meter"), strict=False))}
        if len(numbers) == 1:
            guessed[numbers[0]] = "value"
        elif numbers == [stamp + 1, stamp + 2] and _holds_steps(columns[stamp + 1]):
            guessed |= {stamp + 1: "granularity", stamp + 2: "value"}
        elif numbers and numbers[0] < stamp < numbers[-1]:
            # As in sadf's output, where they are the interval.
            raise TieredError(
                f"there is no header to say whether the numbers in column {numbers[0] + 1}, "
                "before the times, are a meter",
                "Put the header line back, or name the columns with --assume-column ROLE=NUMBER",
            )
        headers = [guessed.get(index, header) for index, header in enumerate(headers)]
        self._notify(f"there is no header, so the columns are read as {listed(headers)}")
        return headers


def _is_no_meter(header: str) -> bool:
    plain = squeezed(header)
    return bool(_IDENTIFIER.search(header) or (_NOT_A_METER.fullmatch(plain) and header != "%"))


def _holds_kinds(column: pa.Array) -> bool:
    """A 'type' may also be a flavor's name. One that is merely misspelt is refused later."""
    names = [name.lower() for name in Labels.of(column).names[:100] if name]
    return not names or any(difflib.get_close_matches(name, KINDS, cutoff=0.75) for name in names)


def _holds_steps(column: pa.Array) -> bool:
    """Gnocchi's measures are a time, a granularity and a value."""
    names: Sequence[str] = Labels.of(column).names[:-1]
    steps = [int(found[1]) for name in names if (found := re.fullmatch(r"(\d{1,9})(\.0)?", name))]
    return len(steps) == len(names) <= 5 and all(
        step and (DAY % step == 0 or step % DAY == 0) for step in steps
    )


def _refined(keys: Ints, labels: Labels) -> Ints:
    """Numbers from 0, equal where both the keys and the labels are."""
    return np.unique(keys * len(labels.names) + labels.codes, return_inverse=True)[1]
