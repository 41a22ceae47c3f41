"""The files that a path stands for, and what their names and folders say of their series."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from ceilometer_tiered.files import FileError

LOG = logging.getLogger(__name__)

UNNAMED_METER = "value"

_DATA = "csv|tsv|tab|txt|dat|log|out|sadf|json|jsonl|ndjson|parquet|pq|xlsx|xlsm"
# Logs are rotated to names such as samples.log.2.gz.
_SUFFIXES = re.compile(
    rf"(?<=.)(?:\.(?:{_DATA})(?:[.-]\d+)?)?(?:\.(?:gz|bz2|xz))?$", re.IGNORECASE | re.DOTALL
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_MACHINE = "vm|host|server|srv|instance|node|compute|machine|guest|web|db|app|resource"
_RESOURCE = re.compile(
    rf"{_UUID.pattern}|^(?:{_MACHINE})(?:[-_ ]?\d+|[-_ ][a-z])\b|\bi-[0-9a-f]{{4}}|:\d{{2,5}}$",
    re.IGNORECASE,
)
_NO_METER = re.compile(rf"|{_MACHINE}|sheet|part|i|stdin", re.IGNORECASE)
_WORD = re.compile(r"[^-_/ ]+[-_/ ]*")
_YEAR, _MONTH, _DAY = r"20\d\d", "(?:0[1-9]|1[0-2])", r"[0-3]\d"
_DATE = re.compile(
    rf"(?:^|[-_. ]){_YEAR}(?:{_MONTH}{_DAY}|([-_.]){_MONTH}(?:\1{_DAY})?)"
    r"(?:[T_ -]\d\d[-:_]?\d\d(?:[-:_]?\d\d)?Z?|T\d\d)?(?=$|[-_. ])"
)
_DATED_FOLDERS = re.compile(
    rf"/(?:{_YEAR}(?:{_MONTH})?(?:[-_./]\d\d?){{0,3}}|(?:week|day|month)[-_ ]?\d+"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|january|february|march|april|june|july"
    r"|august|september|october|november|december|\w+=[^/]*)(?=/|$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    path: Path
    # The folders between the one that was named and the file, without those that are dates.
    # None if the file itself was named, and so must be history.
    folder: str | None = None
    # Its stem, after as much of its path as tells it from its namesakes.
    name: str = ""
    is_one_of_many: bool = False
    # Spark and Arrow move a column into the names of folders, as in meter=cpu/part-0.parquet.
    partitions: Mapping[str, str] = field(default_factory=dict)


def files_at(paths: Iterable[Path]) -> list[File]:
    files = [file for path in paths for file in _found_at(path)]
    stems = {file.path: _stem(file.path) for file in files}
    # Files whose names differ only in a date hold the same series at different times.
    dated = Counter(_undated(stem) for stem in set(stems.values()))
    namesakes: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    for path, stem in stems.items():
        shared = _undated(stem) if dated[_undated(stem)] > 1 else stem
        namesakes[shared][path] = _undated_folders(path.resolve().parent).split("/")
    names = {}
    for stem, folders in namesakes.items():
        levels = zip(*folders.values(), strict=False)
        common = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        for path, parts in folders.items():
            name = "/".join(filter(None, [*parts[common:], stem]))
            names[path] = name or parts[-1] or stems[path]
    return [replace(file, name=names[file.path], is_one_of_many=len(files) > 1) for file in files]


def may_hold_history(path: Path) -> bool:
    """By its suffix. Ceilometer's file publisher is often given a name with none."""
    packed = re.sub(r"(?:\.\d+)?(?:\.(?:gz|bz2|xz))?$", "", path.name.lower(), count=1)
    # collectd's files end in a date, and may have a dot anywhere before it.
    return "." not in packed or bool(
        re.search(rf"\.(?:{_DATA})(?:-\d+)?$|-\d{{4}}-\d\d-\d\d$", packed)
    )


def meter_in(name: str, *, names_resource: bool) -> str:
    """A name without its ids and dates, so that cpu-vm1 and cpu-vm2 hold one meter.

    Where the rows name their resource, a word such as load5 is no id.
    """
    is_id = r"\d" if names_resource else rf"(?i)^(?:{_MACHINE}|sheet|part)?\d"
    for part in (name.rpartition("/")[2], name):
        words = _WORD.findall(_UUID.sub("0", part))
        meter = "".join(word for word in words if not re.search(is_id, word)).strip("-_/ ")
        if not _NO_METER.fullmatch(meter):
            return meter
    return UNNAMED_METER


def are_resources(names: Iterable[str]) -> bool:
    return all(_RESOURCE.search(name) for name in names)


def _found_at(path: Path) -> Iterator[File]:
    if not path.is_dir():
        yield File(path, partitions=_partitions(path))
        return
    found = False
    for file in sorted(path.rglob("*")):
        below = file.relative_to(path)
        hidden = any(part.startswith((".", "~$")) for part in below.parts)
        if hidden or (file.is_dir() and not file.is_symlink()):
            continue
        if file.is_dir():
            LOG.warning("%s is left out, as it links to a folder; name it to have it read", file)
        elif may_hold_history(file) and (file.is_file() or not file.exists()):
            found = True
            yield File(file, _undated_folders(below.parent), partitions=_partitions(file))
        else:
            LOG.warning("%s is left out, as it seems no data file; name it to have it read", file)
    if not found:
        raise FileError(path, None, "holds no file of history", "Check the path")


def _partitions(path: Path) -> dict[str, str]:
    pairs = (_printable(part).split("=", 1) for part in path.parent.parts if "=" in part)
    return {key: unquote(text) for key, text in pairs}


def _stem(path: Path) -> str:
    return _printable(_SUFFIXES.sub("", path.name, count=1).strip() or path.name)


def _undated(name: str) -> str:
    return _DATE.sub("", name).strip("-_. ")


def _undated_folders(folder: Path) -> str:
    parts = _DATED_FOLDERS.sub("", _printable(f"/{folder}")).split("/")
    return "/".join(filter(None, map(_undated, parts)))


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
