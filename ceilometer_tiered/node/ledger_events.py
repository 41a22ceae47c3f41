"""What Ceilometer must send to the usage ledger, besides the meters that are charged."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from ceilometer_tiered.config import load_yaml
from ceilometer_tiered.core import TieredError

# For event_pipeline.yaml.
EVENTS = (
    "compute.instance.*",
    "volume.*",
    "snapshot.*",
    "backup.*",
    "share.*",
    "image.*",
    "floatingip.*",
    "octavia.loadbalancer.*",
)
DEFINITIONS = Path(__file__).with_name("event_definitions.yaml")

_INSTANCE_SIZES = ("vcpus", "memory", "disk.root.size", "disk.ephemeral.size")
# Stock polls both, and power.state while an instance is stopped too.
_CARRIERS = ("cpu", "power.state")
_HEADING = "# Added by ceilometer-tiered, for the usage ledger.\n"


def meters_for(charged: Sequence[str]) -> list[str]:
    """These meters, and for an instance's sizes those whose polls have them as metadata."""
    has_sizes = any(fnmatchcase(size, glob) for size in _INSTANCE_SIZES for glob in charged)
    carriers = [c for c in _CARRIERS if has_sizes and not any(fnmatchcase(c, g) for g in charged)]
    return [*charged, *carriers]


def with_definitions(path: Path, text: str) -> str:
    """The text of event_definitions.yaml, with what it lacks. A site's own traits stay."""
    given, added = load_yaml(path, text) or [], []
    if not isinstance(given, list) or not all(map(_is_definition, given)):
        raise TieredError(f"{path} is not a list of event definitions", "Mend it, or remove it")
    for definition in yaml.safe_load(DEFINITIONS.read_text()):
        for pattern in definition["event_type"]:
            own = _traits_of(pattern.replace("*", "end"), given)
            if not own.keys() >= definition["traits"].keys():
                added.append({"event_type": pattern, "traits": definition["traits"] | own})
    if not added:
        return text
    # One at a time, so that PyYAML writes no anchors for the traits that they share.
    blocks = (yaml.safe_dump([each], sort_keys=False) for each in added)
    appended = text.removesuffix("\n") + "\n" + _HEADING + "".join(blocks)
    try:
        if yaml.safe_load(appended) == [*given, *added]:
            return appended
    except yaml.YAMLError:
        pass
    # Its list is indented, or in brackets.
    return yaml.safe_dump([*given, *added], sort_keys=False)


def without_definitions(path: Path, text: str) -> str:
    """The text as it was, unless something has been added after ours."""
    earlier = text.partition(_HEADING)[0]
    return earlier if earlier != text and with_definitions(path, earlier) == text else text


def _is_definition(each: Any) -> bool:
    return isinstance(each, dict) and "event_type" in each and isinstance(each.get("traits"), dict)


def _traits_of(event_type: str, definitions: Sequence[Any]) -> dict[str, Any]:
    for definition in reversed(definitions):
        patterns = definition["event_type"]
        patterns = [patterns] if isinstance(patterns, str) else patterns
        if any(fnmatchcase(event_type, each) for each in patterns):
            return dict(definition["traits"])
    return {}
