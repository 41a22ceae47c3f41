"""Which column of a table is which: as told, else by its name, else by what it holds."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from analytics.history.files.columns import (
    IGNORE,
    KEY,
    LABEL,
    NAME,
    POSITION,
    SELECTOR,
    are_ids,
    is_attribute,
    is_identifier,
    is_remark,
    listed,
    named_columns,
    position_of,
    squeezed,
)
from analytics.history.files.folders import are_resources
from analytics.history.files.table import (
    NUMBERS,
    TIMES,
    Holds,
    Table,
    Texts,
    cell_type,
    column_type,
)
from analytics.history.request import KINDS, Dialect, Notify
from ceilometer_tiered.core import STOCK_KINDS, TieredError, suggest

# Numbers that are no measurements.
_NOT_A_METER = re.compile(
    r"|unnamed\d+|indexlevel\d+|index|row|no|nr|id|interval|step|period"
    r"|core|socket|port|slot|shard|device"
)
# In a wide table, these may just as well be meters.
_WEAK_VALUES = ("volume", "measure", "reading", "y")
# In a table with more rows, a column with many different cells is not kept as a label.
_FEW_ROWS, _FEW_NUMBERS = 1000, 256


@dataclass(frozen=True, eq=False)
class Layout:
    """Columns by their index in `Table.cells`."""

    headers: list[str]
    # Several columns in one role are joined, as a date and a time are.
    roles: dict[str, list[int]]
    values: list[int]
    # The role that the headers of the values fill, if the table is wide.
    across: str | None
    # The other columns that could tell series apart.
    labels: list[int]
    has_ids: bool


class ColumnSearch:
    def __init__(self, table: Table, dialect: Dialect, notify: Notify) -> None:
        self._cells, self._dialect, self._notify = table.cells, dialect, notify
        self._width = len(table.columns)
        self._type_of = cache(lambda index: column_type(self._cells[index]))
        self._names_in = cache(lambda index: Texts.of(self._cells[index]).names[:-1])
        self._headers = [header.strip() for header in table.headers] or self._made_up_headers()
        self._headers += table.keys
        self._named = named_columns(self._headers)
        self._roles: dict[str, list[int]] = {}
        self._spare = dict.fromkeys(range(len(self._headers)))

    def layout(self) -> Layout:
        self._take_as_told()
        dates = [i for i in self._columns() if cell_type(self._headers[i]) is Holds.DATE]
        transposed = len(dates) > 1 and not (self._called("timestamp") or self._has("timestamp"))
        if transposed:
            self._take("value", *dates)
        elif not self._has("timestamp"):
            self._take_times()
        self._take_named()
        wide = (not self._has("value") and self._take_values()) or len(self._roles["value"]) > 1
        self._take_name(wide and not transposed)
        across = "timestamp" if transposed else self._across() if wide else None
        if wide:
            # A column that is empty in the first rows may fill later.
            self._take("value", *filter(self._may_be_meter, self._holding(Holds.NOTHING)))
            [(header, count)] = Counter(self._headers[i] for i in self._roles["value"]).most_common(
                1
            )
            if count > 1:
                raise TieredError(f"two columns are named {header!r}", "Remove or rename one")
        labels = [*self._roles.pop(LABEL, ()), *filter(self._may_be_label, self._spare)]
        if across != "resource_id":
            self._take_ids(labels)
        # A name may stand for several things, which a project or metadata tells apart.
        has_ids = are_ids([self._headers[i] for i in self._roles.get("resource_id", ())])
        described = [at[0] for role, at in self._roles.items() if is_attribute(role)]
        labels += [] if has_ids else filter(self._may_be_label, described)
        if unread := [i for i in self._columns() if self._type_of(i) is not Holds.NOTHING]:
            self._notify(f"these columns are not read: {self._shown(unread)}")
        return Layout(self._headers, self._roles, self._roles.pop("value"), across, labels, has_ids)

    def _take(self, role: str, *indices: int) -> None:
        self._roles.setdefault(role, []).extend(indices)
        for index in indices:
            self._spare.pop(index, None)

    def _has(self, role: str) -> bool:
        return role in self._roles

    def _columns(self) -> list[int]:
        """The spare ones that may hold times or values."""
        return [index for index in self._spare if index < self._width]

    def _holding(self, *types: Holds) -> list[int]:
        return [index for index in self._columns() if self._type_of(index) in types]

    def _called(self, role: str) -> list[int]:
        end = self._width if role in ("timestamp", "value", "granularity") else len(self._headers)
        found = [i for i in self._named.get(role, ()) if i in self._spare and i < end]
        own = [squeezed(self._headers[index]) for index in found if index < self._width]
        if len(own) > 1 and own[0] == own[1]:
            raise TieredError(f"two columns are named {role!r}", "Remove or rename one")
        # A key that is empty for some run cannot name it.
        return [i for i in found if i < self._width or self._is_filled(i)]

    def _is_filled(self, index: int) -> bool:
        return not self._cells[index].null_count and all(self._names_in(index))

    def _shown(self, indices: Iterable[int]) -> str:
        return listed([self._headers[index] or f"column {index + 1}" for index in indices])

    def _take_as_told(self) -> None:
        for role, header in self._dialect.columns:
            if (index := position_of(header, self._headers)) is not None:
                self._take(role, index)
            # These may be of another file, or a file's own name.
            elif role not in (IGNORE, LABEL):
                raise TieredError(f"no column is named {header!r}", suggest(header, self._headers))
        self._roles.pop(IGNORE, None)
        for key in (KEY, SELECTOR):
            if key in self._headers[self._width :]:
                self._take(key, self._headers.index(key, self._width))

    def _take_times(self) -> None:
        named = self._called("timestamp")
        # A column called 'time' may hold durations, or only the time of day.
        found = [index for index in named if self._type_of(index) in TIMES] or [
            index for index in named if self._type_of(index) is not Holds.CLOCK
        ]
        if not found and (found := self._holding(Holds.DATE) or self._holding(Holds.EPOCH)):
            self._notify(f"times are read from {self._shown(found[:1])}")
        if not (found := found or named):
            raise TieredError(
                f"no column holds times; found {self._shown(self._columns())}",
                "Name it with --assume-column timestamp=HEADER",
            )
        # A counter's points may all have its start as well as a time of their own.
        stamp = found[0]
        if "start" in self._headers[stamp].lower():
            stamp = max(found, key=lambda index: len(self._names_in(index)))
        self._take("timestamp", stamp)
        first = str(self._cells[stamp][:1].to_pylist())
        if self._type_of(stamp) is Holds.DATE and ":" not in first.replace("00:00:00", ""):
            self._take("timestamp", *self._holding(Holds.CLOCK)[:1])

    def _take_named(self) -> None:
        for role in [role for role in self._named if role not in ("timestamp", "value", NAME)]:
            found = [] if self._has(role) else self._called(role)
            if role == "type":
                found = [index for index in found if _are_kinds(self._names_in(index))]
            if found:
                self._take(role, found[0])

    def _take_values(self) -> bool:
        """Whether their headers name series."""
        named = self._called("value")
        numbers = list(filter(self._may_be_meter, self._holding(*NUMBERS)))
        is_weak = named and squeezed(self._headers[named[0]]) in _WEAK_VALUES
        if named and (self._has("meter") or len(numbers) < 2 or not is_weak):
            self._take("value", named[0])
            return False
        # With no numbers at all, the first cell that should be one makes the clearest error.
        if not (numbers := numbers or self._columns()[:1] * (len(self._columns()) == 1)):
            raise TieredError(
                f"no column holds values; found {self._shown(range(self._width))}",
                "Write plain numbers, or name the column with --assume-column value=HEADER",
            )
        self._take("value", *numbers)
        return len(numbers) > 1 or not self._has("meter")

    def _take_name(self, wide: bool) -> None:
        open_roles = [role for role in ("meter", "resource_id")[wide:] if not self._has(role)]
        # Data sets for anomaly detection have a 'label' of 0 or 1.
        found = [index for index in self._called(NAME) if self._type_of(index) is Holds.TEXT]
        if found and found[0] >= self._width:
            self._take(NAME, found[0])
        elif found and open_roles:
            self._take(open_roles[-1 if are_resources(self._names_in(found[0])) else 0], found[0])

    def _take_ids(self, labels: list[int]) -> None:
        """With no other name for the resource, a column of ids is it."""
        if self._has("resource_id") or self._has(SELECTOR) or self._dialect.resource:
            return
        for index in [i for i in labels if i in self._spare and self._is_filled(i)]:
            names = self._names_in(index)
            # The id beside a run may be a query's, as in CloudWatch.
            is_id = is_identifier(self._headers[index]) and index < self._width
            # An id for each row is the sample's own.
            if (is_id or are_resources(names)) and len(names) <= len(self._cells[index]) / 2:
                self._notify(f"resources are named by {self._shown([index])}")
                self._take("resource_id", index)
                labels.remove(index)
                return

    def _may_be_meter(self, index: int) -> bool:
        header = self._headers[index]
        is_number = _NOT_A_METER.fullmatch(squeezed(header)) and header != "%"
        is_note = self._type_of(index) is Holds.NOTHING and is_remark(header)
        is_time = index in self._named.get("timestamp", ())
        return not (is_number or is_note or is_time or is_identifier(header))

    def _may_be_label(self, index: int) -> bool:
        header, held, rows = self._headers[index], self._type_of(index), len(self._cells[index])
        if header == POSITION:
            return True
        if is_remark(header) or held in (Holds.DATE, Holds.CLOCK):
            return False
        names = self._names_in(index)
        if held in NUMBERS and not is_identifier(header):
            is_whole = all(re.fullmatch(r"-?\d*(?:[.,]0)?", name) for name in names[:_FEW_NUMBERS])
            return held is Holds.NUMBER and is_whole and len(names) <= _FEW_NUMBERS
        return len(names) <= max(_FEW_ROWS, rows / 2)

    def _across(self) -> str:
        headers = [self._headers[index] for index in self._roles["value"]]
        if self._has("resource_id"):
            if self._has("meter") and max(self._roles["meter"]) < self._width:
                raise TieredError(
                    f"any of {listed(headers)} could be the value",
                    "Choose one with --assume-column value=HEADER",
                )
            return "meter"
        if self._has("meter") or self._dialect.meter:
            return "resource_id"
        if not self._dialect.resource and are_resources(headers):
            self._notify("each column is read as a resource; --assume-resource makes them meters")
            return "resource_id"
        return "meter"

    def _made_up_headers(self) -> list[str]:
        headers = [f"column {number + 1}" for number in range(self._width)]
        if any(role not in (IGNORE, LABEL) for role, _ in self._dialect.columns):
            return headers
        told = {position_of(header, headers) for _, header in self._dialect.columns}
        types = {index: self._type_of(index) for index in range(self._width) if index not in told}
        stamp = next((i for held in TIMES for i in types if types[i] is held), 0)
        texts = [i for i, held in types.items() if held is Holds.TEXT and i != stamp]
        numbers = [i for i, held in types.items() if held in NUMBERS and i != stamp]
        if len(texts) > 1:
            texts.sort(key=lambda index: _likeness_to_meters(self._names_in(index)))
        guessed = {stamp: "timestamp", **dict(zip(texts, ("resource_id", "meter"), strict=False))}
        if len(numbers) == 1:
            guessed[numbers[0]] = "value"
        elif numbers == [stamp + 1, stamp + 2] and _are_steps(
            types[stamp], self._names_in(stamp + 1)
        ):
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


def _likeness_to_meters(names: list[str]) -> int:
    if are_resources(names):
        return -1
    is_dotted = all(re.fullmatch(r"[a-z]+(?:[._][a-z]+\d*)+", name) for name in names)
    return is_dotted + 2 * any(name in STOCK_KINDS for name in names)


def _are_kinds(names: list[str]) -> bool:
    """A 'type' may also be a flavor's name. One that is merely misspelt is refused later."""
    names = [name.lower() for name in names[:100] if name]
    return not names or any(difflib.get_close_matches(name, KINDS, cutoff=0.75) for name in names)


def _are_steps(times: Holds, names: list[str]) -> bool:
    """Gnocchi's measures are a date, a granularity and a value."""
    steps = [int(found[1]) for name in names if (found := re.fullmatch(r"(\d{1,9})(\.0)?", name))]
    return (
        times is Holds.DATE
        and len(steps) == len(names) <= 5
        and all(step in (1, 5, 10, 15, 20, 30) or (step and not step % 60) for step in steps)
    )
