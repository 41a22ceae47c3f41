"""Turns the add-on on and off in gnocchi.conf, and leaves the rest of that file as it is."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gnocchi_tiered import objects
from gnocchi_tiered.loading import NAME, wrapped_name

# By section and option. None removes the option.
Changes = Mapping[tuple[str, str], str | None]

_STOCK_ROOT, _ROOT = "gnocchi.rest.api.V1Controller", "gnocchi_tiered.api.V1Controller"
_PASTE = "api-paste-tiered.ini"
_SHIPPED = Path(__file__).with_name("api-paste.ini")
_ORIGIN = "# gnocchi-tiered made this from "


class CannotEdit(Exception):
    pass


def turn_on(conf: Any, path: Path) -> Changes:
    """Write the paste file, and return what to change in the configuration at `path`."""
    changes: dict[tuple[str, str], str | None] = {}
    for section in ("storage", "incoming"):
        driver = conf[section].driver
        driver = wrapped_name(conf, section) if driver == NAME else driver
        if driver not in objects.BY_DRIVER:
            raise CannotEdit(f"The add-on cannot wrap the {section} driver {driver!r}.")
        changes |= {(section, "driver"): NAME, (section, "tiered_driver"): driver}
    if "redis" in (conf.storage.driver, conf.incoming.driver):
        # Gnocchi's default for this goes by the drivers' names, and all must share their locks.
        changes["DEFAULT", "coordination_url"] = conf.coordination_url
    theirs = _paste_file(conf)
    text = (theirs or _SHIPPED).read_text()
    if theirs and _ROOT in text:
        return changes
    if theirs and _STOCK_ROOT not in text:
        raise CannotEdit(f"{theirs} does not name {_STOCK_ROOT}, which the add-on replaces.")
    paste = path.with_name(_PASTE).absolute()
    origin = f"{_ORIGIN}{conf.api.paste_config}\n"
    _write(paste, origin + text.replace(_STOCK_ROOT, _ROOT), like=path)
    return changes | {("api", "paste_config"): str(paste)}


def turn_off(conf: Any) -> Changes:
    changes: dict[tuple[str, str], str | None] = {}
    for section in ("storage", "incoming"):
        if conf[section].driver == NAME:
            changes[section, "driver"] = wrapped_name(conf, section)
            changes[section, "tiered_driver"] = None
    if (paste := _paste_file(conf)) and _ROOT in (text := paste.read_text()):
        if text.startswith(_ORIGIN):
            changes["api", "paste_config"] = text.splitlines()[0].removeprefix(_ORIGIN)
        elif text == _SHIPPED.read_text():
            changes["api", "paste_config"] = None
        else:
            _write(paste, text.replace(_ROOT, _STOCK_ROOT), like=paste)
    return changes


def edit(path: Path, changes: Changes) -> None:
    lines = path.read_text(errors="surrogateescape").splitlines()
    for (section, option), value in changes.items():
        lines = _with_option(lines, section, option, value)
    _write(path, "\n".join([*lines, ""]), like=path)


def _with_option(lines: list[str], section: str, option: str, value: str | None) -> list[str]:
    kept: list[str] = []
    inside, place = False, None
    for line in lines:
        if header := re.match(r"\[(.*)\]\s*$", line):
            inside = header[1].lower() == section.lower()
            place = len(kept) + 1 if inside and place is None else place
        elif inside and re.match(rf"{option}\s*[=:]", line):
            place = len(kept)
            continue
        kept.append(line)
    if value is None:
        return kept
    if place is None:
        return [*kept, "", f"[{section}]", f"{option} = {value}"]
    return [*kept[:place], f"{option} = {value}", *kept[place:]]


def _paste_file(conf: Any) -> Path | None:
    """Found as Gnocchi finds it."""
    name = conf.api.paste_config
    found = name if Path(name).is_absolute() else conf.find_file(name)
    return Path(found) if found and Path(found).exists() else None


def _write(path: Path, text: str, like: Path) -> None:
    path, status = path.resolve(), like.stat()
    draft = path.with_name(f".{path.name}.new")
    draft.touch(0o600)
    draft.write_text(text, errors="surrogateescape")
    shutil.chown(draft, status.st_uid, status.st_gid)
    shutil.copymode(like, draft)
    draft.rename(path)
