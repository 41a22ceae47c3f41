"""Options in ceilometer.conf. Lines are spliced, as a parser would drop comments and repeats."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.config.conf import read_text
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.change import Change
from ceilometer_tiered.node.outline import lines_of

_HEADING = "["
_OPTION = re.compile(r"([^\s#;\[][^=:]*?)\s*[=:]")


def setting(
    conf: cfg.ConfigOpts, section: str, options: Mapping[str, str], earlier: Sequence[Change] = ()
) -> list[Change]:
    """Each option is set in the file that has it now, since that one would outrank another."""
    files = conf_files(conf)
    if not files:
        raise TieredError("found no ceilometer.conf", "Give the agents' --config-file")
    changes = {p: Change(p, read_text(p), read_text(p), context=0) for p in files}
    changes |= {each.path: each for each in earlier}
    texts = {path: each.after or "" for path, each in changes.items()}
    wanted: dict[Path, dict[str, str]] = {}
    with_section = [path for path in files if any(_lines_of(section, texts[path]))]
    for name, value in options.items():
        having = [path for path in files if name in dict(_lines_of(section, texts[path])).values()]
        wanted.setdefault((having or with_section or files[:1])[-1], {})[name] = value
    return [
        replace(changes[path], after=with_options(texts[path], section, each))
        for path, each in wanted.items()
    ]


def unsetting(conf: cfg.ConfigOpts) -> list[Change]:
    texts = {path: read_text(path) for path in conf_files(conf)}
    changes = (
        Change(path, text, _without_section(text), context=0) for path, text in texts.items()
    )
    return list(filter(None, changes))


def conf_files(conf: cfg.ConfigOpts) -> list[Path]:
    in_folders = (path for each in conf.config_dirs for path in sorted(Path(each).glob("*.conf")))
    return [*map(Path, conf.config_file), *in_folders]


def with_options(text: str, section: str, options: Mapping[str, str]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if not any(_lines_of(section, text)):
        text += f"{newline if text else ''}[{section}]{newline}"
    lines, names = lines_of(text), dict(_lines_of(section, text))
    for number, name in names.items():
        lines[number] = "" if name in options else lines[number]
    heading = max(number for number, name in names.items() if name == _HEADING)
    lines[heading] = lines[heading].rstrip("\r\n") + newline
    for name, value in options.items():
        line = f"{name} = {literal(value)}{newline}"
        lines[next((n for n, each in names.items() if each == name), heading)] += line
    return "".join(lines)


def literal(value: str) -> str:
    """oslo.config would take a dollar sign for a reference, and a line break for another option."""
    if not value.isprintable():
        raise TieredError(f"{value!r} cannot be an option's value", "Write it on one line")
    return value.replace("$", "$$")


def _without_section(text: str) -> str:
    lines, section = lines_of(text), dict(_lines_of("tiered", text))
    kept = "".join(line for number, line in enumerate(lines) if number not in section)
    # The line break that `with_options` put before the heading.
    return re.sub(r"\r?\n\Z", "", kept) if len(lines) - 1 in section else kept


def _lines_of(section: str, text: str) -> Iterator[tuple[int, str]]:
    """The number of each line of a section but its comments, with its option or the heading."""
    is_ours, name = False, ""
    for number, line in enumerate(lines_of(text)):
        if line.startswith("["):
            is_ours, name = line.rstrip().lower() == f"[{section}]", _HEADING
        elif option := _OPTION.match(line):
            name = option[1]
        elif not (line[0] in " \t" and line.strip()):
            continue
        if is_ours:
            yield number, name
