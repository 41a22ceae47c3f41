"""Files of Ceilometer's samples and events, read whole: history keeps no events and no hosts."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from analytics.history.sources import files_at, records_in

# The file publisher's names, and the bus's.
_ON_THE_BUS = {name: f"counter_{name}" for name in ("name", "type", "unit", "volume")}
_TELLING_KEYS = ("resource_metadata", "traits", "counter_volume")
# A capture has a sample or an event among this many first records.
_HEAD = 100


class Captures:
    """Sorts files into captured samples and `others`, which are history."""

    def __init__(self) -> None:
        self.others: list[Path] = []

    def samples_at(self, path: Path) -> Iterator[tuple[str, object]]:
        """Each sample or event in a file or folder, with where it is."""
        files, left = [each.path for each in files_at([path])], []
        for file in files:
            records = _samples_in(file)
            head = list(islice(records, _HEAD))
            if any(key in each for _, each in head if type(each) is dict for key in _TELLING_KEYS):
                yield from chain(head, records)
            else:
                left.append(file)
        # History names a folder's series after their files.
        self.others += [path] if left == files else left


def _samples_in(path: Path) -> Iterator[tuple[str, object]]:
    for line, record in records_in(path):
        for message in record if isinstance(record, list) else [record]:
            payload = message.get("payload") if isinstance(message, dict) else None
            for each in payload if isinstance(payload, list) else [message]:
                if isinstance(each, dict):
                    each = {_ON_THE_BUS.get(key, key): value for key, value in each.items()}
                yield f"{path}:{line}", each
