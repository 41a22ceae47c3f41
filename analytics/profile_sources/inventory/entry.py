"""One resource of an inventory, whichever form it came in."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from analytics.profile_sources.text import shown
from ceilometer_tiered.core import TRUTH
from ceilometer_tiered.core.policy import INDEPENDENT
from ceilometer_tiered.files import FileError

ID = "id"
NAME = "name"
DEPENDS_ON = "depends_on"
CRITICALITY = "criticality"

_SYNONYMS = {"resourceid": ID, "resource": ID, "uuid": ID, "dependencies": DEPENDS_ON}
# People also tick a spreadsheet's cells.
_TRUTH = TRUTH | {"y": True, "x": True, "n": False, "-": False}
_LEVELS = {"critical": True, "high": True, "medium": False, "normal": False, "low": False}
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


@dataclass
class InventoryEntry:
    id: str = ""
    name: str = ""
    flags: dict[str, bool] = field(default_factory=dict)
    depends_on: list[str] = field(default_factory=list)


def tidy(text: str) -> str:
    """A cell's text, trimmed, with a UUID in lower case as OpenStack writes it."""
    text = text.translate(_INVISIBLE).strip()
    return text.lower() if is_uuid(text) else text


def is_uuid(text: str) -> bool:
    return bool(_UUID.fullmatch(text))


class Listing:
    """The entries of one file, as its reader finds them."""

    def __init__(self, path: Path, flags: Collection[str]) -> None:
        self.path = path
        self.keys = (ID, NAME, DEPENDS_ON, CRITICALITY, *flags)
        self.entries: list[InventoryEntry] = []
        self._spellings = _SYNONYMS | {_squeezed(key): key for key in self.keys}
        self._ignored: set[str] = set()

    def key_of(self, heading: str) -> str | None:
        """The key that a heading means, in any case and spacing."""
        return self._spellings.get(_squeezed(heading))

    def add(self, pairs: Iterable[tuple[str, str]], line: int | None, place: str = "") -> None:
        """Add a resource. Headings that mean nothing here, such as an owner, are passed over."""
        entry = InventoryEntry()
        for heading, raw in pairs:
            key, text = self.key_of(heading), tidy(raw)
            if key is None:
                self._ignored.add(heading)
            elif not text:
                continue
            elif key == ID:
                if not text.isprintable() or entry.id not in ("", text):
                    cause = f"{place}{shown(text)!r} is not the one id of a resource"
                    raise FileError(self.path, line, cause, "Give one id, on one line")
                entry.id = text
            elif key == NAME:
                entry.name = text
            elif key == DEPENDS_ON:
                entry.depends_on.append(text)
            else:
                flag, words = ("critical", _LEVELS) if key == CRITICALITY else (key, _TRUTH)
                if text.lower() not in words:
                    cause = f"{place}{key} cannot be {shown(text)!r}"
                    choices = ", ".join(_LEVELS) if key == CRITICALITY else "yes, no"
                    raise FileError(self.path, line, cause, f"Use one of: {choices}")
                # For every other flag, no is what holds anyway.
                if (holds := words[text.lower()]) or flag == INDEPENDENT:
                    entry.flags[flag] = holds
        if entry.id:
            self.entries.append(entry)
        elif entry.flags or entry.depends_on:
            raise FileError(self.path, line, f"{place}a resource has no id", "Add its id")

    def misspellings(self) -> list[str]:
        return [
            f"{self.path}: {shown(heading)!r} is ignored; did you mean {self._spellings[close]!r}?"
            for heading in sorted(self._ignored)
            for close in difflib.get_close_matches(_squeezed(heading), self._spellings, 1, 0.8)
        ]


def _squeezed(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).lower()
