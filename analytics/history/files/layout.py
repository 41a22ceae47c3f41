"""Which column of a table is which: as told, else by its name, else by what it holds."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from analytics.history.files import columns as known
from analytics.history.files.columns import IGNORE, KEY, LABEL, NAME, POSITION, SELECTOR, squeezed
from analytics.history.files.folders import are_resources
from analytics.history.files.table import NUMBERS, TIMES, Holds, Table, cell_type, texts_of
from analytics.history.request import KINDS, Dialect, Notify
from ceilometer_tiered.core import STOCK_KINDS, TieredError, suggest

# In a wide table, these may just as well be meters.
_WEAK_VALUES = ("volume", "measure", "reading", "y")
# In a table with more rows, a column with many different cells is not kept as a label.
_FEW_ROWS, _FEW_NUMBERS = 1000, 256
_CELLS_JUDGED = 64


@dataclass(eq=False)
class Column:
    """As it is in a table's first block, which settles the layout for the others."""

    index: int
    header: str
    cells: pa.Array
    is_key: bool

    @cached_property
    def names(self) -> list[str]:
        return texts_of(self.cells.unique().drop_null())

    @cached_property
    def holds(self) -> Holds:
        """What most cells hold, so that one bad cell is an error and no reason to pass it over."""
        if pa.types.is_timestamp(self.cells.type) or pa.types.is_date(self.cells.type):
            return Holds.DATE
        rows = np.linspace(0, len(self.cells) - 1, min(len(self.cells), _CELLS_JUDGED), dtype=int)
        types = Counter(map(cell_type, self.cells.take(rows).to_pylist()))
        if set(types) == {Holds.NOTHING}:
            types = Counter(map(cell_type, self.names[:1000]))
        del types[Holds.NOTHING]
        if 0 < types.total() <= 2 * (types[Holds.NUMBER] + types[Holds.EPOCH]):
            return Holds.NUMBER if types[Holds.NUMBER] > types[Holds.EPOCH] else Holds.EPOCH
        return types.most_common(1)[0][0] if types else Holds.NOTHING

    @property
    def is_filled(self) -> bool:
        return not self.cells.null_count and all(self.names)

    @property
    def may_be_meter(self) -> bool:
        is_note = self.holds is Holds.NOTHING and known.is_remark(self.header)
        return not is_note and known.may_name_meter(self.header)

    @property
    def may_be_label(self) -> bool:
        if known.is_remark(self.header) or self.holds in (Holds.DATE, Holds.CLOCK):
            return False
        if self.holds in NUMBERS and not known.is_identifier(self.header):
            is_few = self.holds is Holds.NUMBER and len(self.names) <= _FEW_NUMBERS
            return is_few and all(re.fullmatch(r"-?\d*(?:[.,]0)?", name) for name in self.names)
        return len(self.names) <= max(_FEW_ROWS, len(self.cells) / 2)


class Layout:
    def __init__(self, table: Table, dialect: Dialect, notify: Notify) -> None:
        self.sheet, self._dialect, self._notify = table.sheet, dialect, notify
        width = len(table.columns)
        headers = [*(table.headers or (f"column {n + 1}" for n in range(width))), *table.keys]
        pairs = enumerate(zip(headers, [*table.columns, *table.keys.values()], strict=True))
        self.columns = [Column(i, name.strip(), cells, i >= width) for i, (name, cells) in pairs]
        if not table.headers and {role for role, _ in dialect.columns} <= {IGNORE, LABEL}:
            self._make_up_headers()
        # Several columns in one role are joined, as a date and a time are.
        self.roles: dict[str, list[Column]] = {}
        self._spare = dict.fromkeys(self.columns)
        self._named = known.named_columns(_headers(self.columns))
        self._take_as_told()
        # The role that the headers of the values fill, if the table is wide.
        self.across = self._take_roles()
        self.values = self.roles.pop("value")
        # The other columns that could tell series apart.
        spare = [each for each in self._spare if each.header == POSITION or each.may_be_label]
        told = self.roles.pop(LABEL, [])
        if not (self.across == "resource_id" or self.roles.keys() & {"resource_id", SELECTOR}):
            self._take_ids([] if dialect.resource else spare)
        self.has_ids = known.are_ids(_headers(self.roles.get("resource_id", ())))
        # A name may stand for several things, which a project or metadata tells apart.
        described = [at[0] for role, at in self.roles.items() if known.is_attribute(role)]
        described = [each for each in described if not self.has_ids and each.may_be_label]
        self.labels: dict[str, Column] = {}
        for each in (*told, *(each for each in spare if each in self._spare), *described):
            is_taken = each.header in self.labels
            self.labels[f"{each.header} {each.index + 1}" if is_taken else each.header] = each
        if unread := [each for each in self._own() if each.holds is not Holds.NOTHING]:
            notify(f"these columns are not read: {_shown(unread)}")

    def _take(self, role: str, *columns: Column) -> None:
        self.roles.setdefault(role, []).extend(columns)
        for column in columns:
            self._spare.pop(column, None)

    def _own(self, *types: Holds) -> list[Column]:
        """The spare columns that may hold times or values."""
        return [c for c in self._spare if not c.is_key and (not types or c.holds in types)]

    def _called(self, role: str) -> list[Column]:
        found = [c for i in self._named.get(role, ()) if (c := self.columns[i]) in self._spare]
        own = [each for each in found if not each.is_key]
        if len(own) > 1 and squeezed(own[0].header) == squeezed(own[1].header):
            raise TieredError(f"two columns are named {role!r}", "Remove or rename one")
        if role in ("timestamp", "value", "granularity"):
            return own
        # A key that is empty for some run cannot name it.
        return [each for each in found if not each.is_key or each.is_filled]

    def _take_as_told(self) -> None:
        headers = _headers(self.columns)
        for role, header in self._dialect.columns:
            if (index := known.position_of(header, headers)) is not None:
                self._take(role, self.columns[index])
            # These may be of another file, or a file's own name.
            elif role not in (IGNORE, LABEL):
                raise TieredError(f"no column is named {header!r}", suggest(header, headers))
        self.roles.pop(IGNORE, None)
        for column in (c for c in self.columns if c.is_key and c.header in (KEY, SELECTOR)):
            self._take(column.header, column)

    def _take_roles(self) -> str | None:
        dates = [each for each in self._own() if cell_type(each.header) is Holds.DATE]
        is_timed = "timestamp" in self.roles
        if transposed := len(dates) > 1 and not (is_timed or self._called("timestamp")):
            self._take("value", *dates)
        elif not is_timed:
            self._take_times()
        for role in [r for r in self._named if r not in ("timestamp", "value", NAME, *self.roles)]:
            for column in [c for c in self._called(role) if role != "type" or _are_kinds(c)][:1]:
                self._take(role, column)
        wide = ("value" not in self.roles and self._take_values()) or len(self.roles["value"]) > 1
        wanted = ("meter", "resource_id")[wide and not transposed :]
        open_roles = [role for role in wanted if role not in self.roles]
        # Data sets for anomaly detection have a 'label' of 0 or 1.
        for column in [each for each in self._called(NAME) if each.holds is Holds.TEXT][:1]:
            if column.is_key:
                self._take(NAME, column)
            elif open_roles:
                self._take(open_roles[-1 if are_resources(column.names) else 0], column)
        if not wide:
            return None
        across = "timestamp" if transposed else self._across()
        # A column that is empty in the first rows may fill later.
        self._take("value", *(each for each in self._own(Holds.NOTHING) if each.may_be_meter))
        [(header, count)] = Counter(_headers(self.roles["value"])).most_common(1)
        if count > 1:
            raise TieredError(f"two columns are named {header!r}", "Remove or rename one")
        return across

    def _take_times(self) -> None:
        named = self._called("timestamp")
        # A column called 'time' may hold durations, or only the time of day.
        found = [each for each in named if each.holds in TIMES]
        found = found or [each for each in named if each.holds is not Holds.CLOCK]
        if not found and (found := self._own(Holds.DATE) or self._own(Holds.EPOCH)):
            self._notify(f"times are read from {_shown(found[:1])}")
        if not (found := found or named):
            cause = f"no column holds times; found {_shown(self._own())}"
            raise TieredError(cause, "Name it with --assume-column timestamp=HEADER")
        # A counter's points may all have its start as well as a time of their own.
        is_start = "start" in found[0].header.lower()
        stamp = max(found, key=lambda each: len(each.names)) if is_start else found[0]
        self._take("timestamp", stamp)
        if stamp.holds is Holds.DATE and ":" not in str(stamp.cells[0]).replace("00:00:00", ""):
            self._take("timestamp", *self._own(Holds.CLOCK)[:1])

    def _take_values(self) -> bool:
        """Whether their headers name series."""
        named, numbers = self._called("value"), [c for c in self._own(*NUMBERS) if c.may_be_meter]
        is_weak = named and squeezed(named[0].header) in _WEAK_VALUES
        if named and ("meter" in self.roles or len(numbers) < 2 or not is_weak):
            self._take("value", named[0])
            return False
        # With no numbers at all, the first cell that should be one makes the clearest error.
        if not numbers and len(self._own()) != 1:
            found = _shown(each for each in self.columns if not each.is_key)
            cause = f"no column holds values; found {found}"
            remedy = "Write plain numbers, or name the column with --assume-column value=HEADER"
            raise TieredError(cause, remedy)
        self._take("value", *(numbers or self._own()))
        return len(numbers) > 1 or "meter" not in self.roles

    def _across(self) -> str:
        meters, values = self.roles.get("meter", ()), self.roles["value"]
        if "resource_id" in self.roles:
            if meters and not any(each.is_key for each in meters):
                cause = f"any of {_shown(values)} could be the value"
                raise TieredError(cause, "Choose one with --assume-column value=HEADER")
            return "meter"
        if meters or self._dialect.meter:
            return "resource_id"
        if not self._dialect.resource and are_resources(_headers(values)):
            self._notify("each column is read as a resource; --assume-resource makes them meters")
            return "resource_id"
        return "meter"

    def _take_ids(self, labels: list[Column]) -> None:
        """With no other name for the resource, a column of ids is it."""
        for column in (each for each in labels if each.is_filled):
            # The id beside a run may be a query's, as in CloudWatch.
            is_id = known.is_identifier(column.header) and not column.is_key
            # An id for each row is the sample's own.
            repeats = len(column.names) <= len(column.cells) / 2
            if repeats and (is_id or are_resources(column.names)):
                self._notify(f"resources are named by {_shown([column])}")
                self._take("resource_id", column)
                return

    def _make_up_headers(self) -> None:
        own = [each for each in self.columns if not each.is_key]
        told = {known.position_of(header, _headers(own)) for _, header in self._dialect.columns}
        free = [each for each in own if each.index not in told]
        stamp = next((each for held in TIMES for each in free if each.holds is held), own[0])
        texts = [each for each in free if each.holds is Holds.TEXT and each is not stamp]
        numbers = [each for each in free if each.holds in NUMBERS and each is not stamp]
        texts.sort(key=_likeness_to_meters)
        guessed = {stamp: "timestamp", **dict(zip(texts, ("resource_id", "meter"), strict=False))}
        places = [each.index - stamp.index for each in numbers]
        if len(numbers) == 1 or (places == [1, 2] and _are_steps(stamp, numbers[0])):
            guessed |= zip(reversed(numbers), ("value", "granularity"), strict=False)
        elif places and places[0] < 0 < places[-1]:
            # As in sadf's output, where they are the interval.
            raise TieredError(
                f"there is no header to say whether the numbers in {numbers[0].header}, "
                "before the times, are a meter",
                "Put the header line back, or name the columns with --assume-column ROLE=NUMBER",
            )
        for column, header in guessed.items():
            column.header = header
        self._notify(f"there is no header, so the columns are read as {_shown(own)}")


def _headers(columns: Iterable[Column]) -> list[str]:
    return [each.header for each in columns]


def _shown(columns: Iterable[Column]) -> str:
    return known.listed([each.header or f"column {each.index + 1}" for each in columns])


def _likeness_to_meters(column: Column) -> int:
    is_dotted = all(re.fullmatch(r"[a-z]+(?:[._][a-z]+\d*)+", name) for name in column.names)
    is_stock = any(name in STOCK_KINDS for name in column.names)
    return -1 if are_resources(column.names) else is_dotted + 2 * is_stock


def _are_kinds(column: Column) -> bool:
    """A 'type' may also be a flavor's name. One that is merely misspelt is refused later."""
    names = [name.lower() for name in column.names[:100] if name]
    return not names or any(difflib.get_close_matches(name, KINDS, cutoff=0.75) for name in names)


def _are_steps(times: Column, steps: Column) -> bool:
    """Gnocchi's measures are a date, a granularity and a value."""
    found = [int(x[1]) if (x := re.fullmatch(r"(\d{1,9})(\.0)?", n)) else 0 for n in steps.names]
    are_round = all(step in (1, 5, 10, 15, 20, 30) or (step and not step % 60) for step in found)
    return times.holds is Holds.DATE and len(found) <= 5 and are_round
