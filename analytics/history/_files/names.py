"""Resources and meters that only the name of a file can tell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from analytics.history._files.inference.columns import NAME, role_of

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


def stem_of(path: Path) -> str:
    name = _SUFFIXES.sub("", path.name, count=1).strip() or path.name
    return name.encode(errors="backslashreplace").decode()


def may_hold_history(path: Path) -> bool:
    """Whether a file may hold history.

    By its suffix. Ceilometer's file publisher is often given a name with none.
    """
    packed = re.sub(r"(?:\.\d+)?(?:\.(?:gz|bz2|xz))?$", "", path.name.lower(), count=1)
    return "." not in packed or bool(re.search(rf"\.(?:{_DATA})(?:-\d+)?$", packed))


def names_of(files: Sequence[Path]) -> dict[Path, str]:
    """Each file's stem, after as much of its folder's path as tells it from its namesakes.

    Folders named by a date hold the same resources at different times.
    """
    namesakes = defaultdict(list)
    for file in files:
        namesakes[stem_of(file)].append(file)
    names: dict[Path, str] = {}
    for stem, paths in namesakes.items():
        folders = {
            path: [
                part.encode(errors="backslashreplace").decode()
                for part in path.resolve().parent.parts
                if not re.fullmatch(r"(?:19|20)\d\d[\d_.T-]*|[0-3]\d|\w+=.*", part)
            ]
            for path in paths
        }
        shared = len(_common(list(folders.values())))
        names |= {path: "/".join([*folders[path][shared:], stem]) for path in paths}
    return names


def _common(lists: Sequence[Sequence[str]]) -> list[str]:
    first, last = min(map(list, lists)), max(map(list, lists))
    differ = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differ, len(first))]


def partitions_of(path: Path) -> dict[str, str]:
    """The columns that a file's folders name.

    Spark and Arrow move a column into the names of folders, as in meter=cpu/part-0.parquet.
    """
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    roles = {role_of(key): unquote(value) for key, value in pairs}
    return {r: text for r, text in roles.items() if r and r not in ("timestamp", "value", NAME)}


def meter_in(name: str, *, names_resource: bool) -> str:
    """A name without its ids and dates, so that cpu-vm1 and cpu-vm2 hold one meter.

    Where the rows name their resource, a word such as load5 is no id.
    """
    is_id = r"\d" if names_resource else rf"(?i)^(?:{_MACHINE}|sheet|part)?\d"
    words = _WORD.findall(_UUID.sub("0", name))
    meter = "".join(word for word in words if not re.search(is_id, word)).strip("-_/ ")
    return UNNAMED_METER if _NO_METER.fullmatch(meter) else meter


def are_resources(names: Sequence[str]) -> bool:
    return all(_RESOURCE.search(name) for name in names)
