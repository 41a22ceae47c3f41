"""YAML and JSON files as fields, with errors traced back to their line."""

import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

import yaml

from ceilometer_tiered.core import Field, FieldError, Location, Scalar
from ceilometer_tiered.core.plan import Plan, decode_plan, encode_plan
from ceilometer_tiered.core.policy import (
    PolicyMapping,
    Profile,
    RuleSet,
    decode_mapping,
    decode_profiles,
)
from ceilometer_tiered.files.text import FileError, decode, read_bytes, replacing, unfenced

_T = TypeVar("_T")

_LARGEST_YAML = 16 << 20
_LARGEST_JSON = 512 << 20
# Aliases can make a few lines stand for more values than memory holds.
_MOST_VALUES = 1_000_000
_VALUES_PER_CHARACTER = 200
_CHARACTERS_PER_VALUE = 64
_DEEPEST = 32
_TOO_MANY = (
    "expands to too many values or levels",
    "Look for aliases that refer to each other, or split the file",
)
_QUICK_TO_BUILD = 100_000
_NO_BREAK_SPACE = re.compile(r"^(?: *-?|[^#\n]*:)\xa0", re.MULTILINE)
_JSON_FILLER = re.compile(r"[\s,:]*")

LOG = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent.parent / "policies"


def read_yaml(path: Path, interpret: Callable[[Field], _T]) -> _T:
    text = unfenced(decode(path, read_bytes(path, _LARGEST_YAML)))
    tree = _YamlTree(path)
    try:
        return interpret(Field(tree.parse(text)))
    except FieldError as error:
        raise FileError(path, tree.line_of(error.location), error.cause, error.remedy) from None


def read_json(path: Path, interpret: Callable[[Field], _T], strict: bool = True) -> _T:
    text = decode(path, read_bytes(path, _LARGEST_JSON))
    repeats: list[tuple[object, str]] = []

    def noting_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            repeats.append((mapping, Counter(key for key, _ in pairs).most_common(1)[0][0]))
        return mapping

    try:
        data = json.loads(text, object_pairs_hook=noting_repeats if strict else None)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg}"
        raise FileError(path, error.lineno, cause, "Mend that line, or write it again") from None
    except (RecursionError, ValueError):
        raise FileError(
            path, None, "holds JSON too deep or too long to read", "Write it again"
        ) from None
    try:
        if repeats:
            # An earlier one may lie inside a value that a repeated key replaced.
            mapping, key = repeats[-1]
            raise FieldError((*_location_of(mapping, data), key), *_given_twice(key))
        return interpret(Field(data, strict=strict))
    except FieldError as error:
        raise FileError(path, json_line(text, error.location), error.cause, error.remedy) from None


def sniff_json(path: Path) -> bool:
    """Whether a file is meant as JSON, by its name or else by its first characters."""
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        return path.suffix.lower() == ".json"
    return decode(path, read_bytes(path, _LARGEST_JSON)).lstrip().startswith("{")


def require_plain_spaces(path: Path, text: str) -> None:
    """Refuse YAML that has a no-break space in its indentation, or after a dash or a colon."""
    if pasted := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, pasted.start()) + 1
        cause = "holds a no-break space, which YAML does not count as a space"
        raise FileError(path, line, cause, "Type a plain one") from None


def require_few_values(path: Path, text: str) -> None:
    """Count a long YAML text's values with libyaml, as building them takes far longer."""
    if len(text) < _QUICK_TO_BUILD:
        return
    count, anchored = 0, {}
    # For each open collection: its event, the count before it, and which children are values.
    opened: list[tuple[Any, int, Iterator[int]]] = []
    # Any fault is left for the other parser, whose messages are the clearer.
    with suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                start, before, _ = opened.pop()
                anchored[start.anchor] = count - before
            elif isinstance(event, yaml.NodeEvent):
                is_value = not opened or next(opened[-1][2])
                if isinstance(event, yaml.CollectionStartEvent):
                    is_list = isinstance(event, yaml.SequenceStartEvent)
                    opened.append((event, count, cycle((1,) if is_list else (0, 1))))
                is_alias = isinstance(event, yaml.AliasEvent)
                count += anchored.get(event.anchor, 1) if is_alias else is_value
            if count > _MOST_VALUES or len(opened) > _DEEPEST + 1:
                line = event.start_mark.line + 1 if event.start_mark else None
                raise FileError(path, line, *_TOO_MANY)


class _YamlTree:
    """Builds plain values from YAML, leaving scalars as text and noting the line of each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Location, int] = {}
        self._room = 0
        self._weights: dict[tuple[yaml.Node, int], int] = {}

    def parse(self, text: str) -> object:
        self._room = min(_MOST_VALUES, _VALUES_PER_CHARACTER * len(text))
        require_few_values(self._path, text)
        try:
            documents = list(yaml.compose_all(text, yaml.SafeLoader))
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            require_plain_spaces(self._path, text)
            raise FileError(
                self._path,
                mark.line + 1 if mark else None,
                f"not valid YAML: {error.problem}",
                "Indent with spaces, and quote any text that starts with * or holds ': '",
            ) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise FileError(self._path, line, "holds a control character", "Remove it") from None
        except RecursionError:
            raise FileError(self._path, None, "is nested too deeply", "Flatten it") from None
        except (ValueError, OverflowError) as error:
            cause = f"not valid YAML: {error}"
            raise FileError(self._path, None, cause, "Put single quotes round any \\") from None
        filled = [node for node in documents if not _is_null(node)]
        if len(filled) > 1:
            raise self._error(filled[1], "a second YAML document starts here", "Merge the two")
        if not filled:
            return None
        self._weigh(filled[0], 0)
        return self._build(filled[0], ())

    def line_of(self, location: Location) -> int:
        while location and location not in self._lines:
            location = location[:-1]
        return self._lines.get(location, 1)

    def _weigh(self, node: yaml.Node, depth: int) -> int:
        """The values that a node expands to, counted without expanding it."""
        if (node, depth) not in self._weights:
            weight = 1 + len(node.value) // _CHARACTERS_PER_VALUE
            if depth <= _DEEPEST and isinstance(node, yaml.CollectionNode):
                is_list = isinstance(node, yaml.SequenceNode)
                children = node.value if is_list else [value for _, value in node.value]
                weight += sum(self._weigh(child, depth + 1) for child in children)
            if weight > self._room or depth > _DEEPEST:
                raise self._error(node, *_TOO_MANY)
            self._weights[node, depth] = weight
        return self._weights[node, depth]

    def _build(self, node: yaml.Node, location: Location) -> object:
        self._lines.setdefault(location, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._build_mapping(node, location)
        if node.tag.startswith("!"):
            raise self._error(node, f"YAML reads {node.tag} as a tag", "Put quotes round it")
        return None if _is_null(node) else Scalar(node.value)

    def _build_mapping(self, node: yaml.Node, location: Location) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text", "Put quotes round it")
            if key.tag.endswith(":merge"):
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    inherited = self._build(source, location)
                    if not isinstance(inherited, dict):
                        raise self._error(source, "only a mapping can be merged", "Remove '<<'")
                    merged = inherited | merged
            elif key.value in own:
                raise self._error(key, *_given_twice(key.value))
            else:
                self._lines[(*location, key.value)] = key.start_mark.line + 1
                own[key.value] = self._build(value, (*location, key.value))
        return merged | own

    def _error(self, node: yaml.Node, cause: str, remedy: str) -> FileError:
        return FileError(self._path, node.start_mark.line + 1, cause, remedy)


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _given_twice(key: str) -> tuple[str, str]:
    return f"{key!r} is given twice", "Keep one of the two"


def _location_of(wanted: object, data: object) -> Location:
    pending: list[tuple[Location, object]] = [((), data)]
    while True:
        location, value = pending.pop()
        if value is wanted:
            return location
        if isinstance(value, dict | list):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending.extend(((*location, key), child) for key, child in children)


def json_line(text: str, location: Location, start: int = 0) -> int:
    """The line of a value in valid JSON, or of its nearest parent if it is absent."""
    decoder = json.JSONDecoder()

    def skip(position: int) -> int:
        filler = _JSON_FILLER.match(text, position)
        return filler.end() if filler else position

    def child(start: int, wanted: str | int) -> int | None:
        position, index = skip(start + 1), 0
        while text[position] not in "]}":
            name: object = index
            if text[start] == "{":
                name, position = decoder.raw_decode(text, position)
                position = skip(position)
            if name == wanted:
                return position
            position, index = skip(decoder.raw_decode(text, position)[1]), index + 1
        return None

    start = skip(start)
    for part in location:
        found = child(start, part) if text[start] in "[{" else None
        if found is None:
            break
        start = found
    return text.count("\n", 0, start) + 1


def load_plan(path: Path, strict: bool = False) -> Plan:
    return read_json(path, decode_plan, strict)


def save_plan(plan: Plan, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(encode_plan(plan), encoding="utf-8")


def load_mapping(path: Path | None = None) -> PolicyMapping:
    return read_yaml(path or SHIPPED / "policies.yaml", decode_mapping)


def load_profiles(path: Path, mapping: PolicyMapping) -> tuple[Profile, ...]:
    def interpret(document: Field) -> tuple[Profile, ...]:
        if not document:
            LOG.warning("%s is empty, so it protects no series", path)
        return decode_profiles(document, mapping.flags)

    return read_yaml(path, interpret)


def load_rule_set(policies: Path | None = None, profiles: Iterable[Path] = ()) -> RuleSet:
    mapping = load_mapping(policies)
    return RuleSet(mapping, tuple(p for path in profiles for p in load_profiles(path, mapping)))
