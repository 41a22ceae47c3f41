"""At which ticks an agent read each instance, and why.

A store answers for the ticks between readings too, so only these records tell the two apart.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.delivery.bus import pack, unpack

UNREAD = "."
LARGEST_RECORD = 2 << 20
# Release 0.2.0 stored records up to this size.
LARGEST_STORED = 32 << 20

_MOST_TICKS = 10_000
_MOST_CAUSES = 26
_TICKS_A_RECORD = 120
# While the service is away. An agent that has no plan by then makes no more.
_MOST_UNSENT = 1024
_BITS_AS_LETTERS = str.maketrans("01", f"{UNREAD}a")


@dataclass(frozen=True)
class PollRecord:
    """`reads` has, by owner and call, a letter for each tick: "a" for the first of `causes`.

    `calls` says which call reads each meter.
    """

    times: Sequence[float]
    reads: Mapping[str, Mapping[str, str]]
    calls: Mapping[str, str]
    causes: Sequence[str]

    def letters(self, key: SeriesKey) -> str | None:
        """None for a series that the agent did not follow."""
        by_call = self.reads.get(key.resource_id) or self.reads.get(owner_of(key.resource_id), {})
        return by_call.get(self.calls.get(key.meter, key.meter))

    def causes_of(self, key: SeriesKey) -> dict[float, str]:
        """Why a series was read, by time."""
        marked = zip(self.times, self.letters(key) or "", strict=False)
        causes = {chr(ord("a") + number): each for number, each in enumerate(self.causes)}
        return {time: causes[letter] for time, letter in marked if letter in causes}


def pack_record(record: PollRecord) -> str:
    return pack(vars(record))


def unpack_record(packed: str, most_bytes: int = LARGEST_RECORD) -> PollRecord:
    record = unpack(packed, most_bytes)
    if not (isinstance(ticks := record["times"].value, list) and 0 < len(ticks) <= _MOST_TICKS):
        record["times"].fail(f"it must have from 1 to {_MOST_TICKS:,} ticks", "Check what sent it")
    times = [time.number(0, 1e10) for time in record["times"].items()]
    # Learning goes through millions of entries, which is too many to make a Field of each.
    try:
        if record["polled"]:
            return PollRecord(times, _of_format_1(record["polled"].value, len(times)), {}, ["read"])
        reads: Any = record["reads"].value or {}
        rows = [letters for by_call in reads.values() for letters in by_call.values()]
        if not ("".join(rows).isascii() and set(map(len, rows)) <= {len(times)}):
            raise ValueError
    except (ValueError, TypeError, AttributeError):
        record.fail("it does not say which ticks each owner was read at", "Check what sent it")
    calls = {meter: call.text() for meter, call in record["calls"].entries()}
    causes = [each.text() for each in record["causes"].items()[:_MOST_CAUSES]]
    return PollRecord(times, reads, calls, causes)


def _of_format_1(polled: Any, ticks: int) -> dict[str, dict[str, str]]:
    """Each resource has its meters under a hexadecimal number, with a bit for each tick."""
    known: dict[str, str] = {}
    for bits in {bits for by_bits in polled.values() for bits in by_bits}:
        if len(known) * ticks > LARGEST_STORED:
            raise ValueError
        known[bits] = f"{abs(int(bits, 16)):0{ticks}b}"[::-1][:ticks].translate(_BITS_AS_LETTERS)
    return {
        resource: {meter: known[bits] for bits, meters in by_bits.items() for meter in meters}
        for resource, by_bits in polled.items()
    }


class Recorder:
    """An agent's records. The service replaces the open one as it grows."""

    def __init__(self) -> None:
        self.closed: deque[str] = deque(maxlen=_MOST_UNSENT)
        self._ticks: list[tuple[float, Mapping[tuple[str, str], object]]] = []
        self._calls: Mapping[str, str] = {}

    def add(
        self, time: float, reads: Mapping[tuple[str, str], object], calls: Mapping[str, str]
    ) -> None:
        ticks = self._ticks
        if ticks and not (
            len(ticks) < _TICKS_A_RECORD and ticks[-1][0] < time < ticks[0][0] + HOUR
        ):
            self.close()
        self._ticks.append((round(time, 3), reads))
        self._calls = calls

    def close(self) -> None:
        self.closed.extend(self.open())
        self._ticks = []

    def open(self) -> list[str]:
        return list(map(pack_record, self._parts())) if self._ticks else []

    def _parts(self) -> Iterator[PollRecord]:
        """An agent with very many owners needs several, which start a millisecond apart."""
        letters: dict[object, int] = {}
        rows: dict[tuple[str, str], bytearray] = {}
        for number, (_, reads) in enumerate(self._ticks):
            for key, cause in reads.items():
                if key not in rows:
                    rows[key] = bytearray(UNREAD.encode()) * len(self._ticks)
                rows[key][number] = letters.setdefault(cause, ord("a") + len(letters))
        parts: list[dict[str, dict[str, str]]] = [{}]
        room = LARGEST_RECORD // 2
        for (owner, call), row in sorted(rows.items()):
            if (room := room - len(ascii(owner)) - len(call) - len(row) - 10) < 0:
                parts.append({})
                room = LARGEST_RECORD // 2
            parts[-1].setdefault(owner, {})[call] = row.decode()
        first, *later = (time for time, _ in self._ticks)
        for number, part in enumerate(parts):
            times = [round(first + number / 1000, 3), *later]
            yield PollRecord(times, part, dict(self._calls), list(map(str, letters)))
