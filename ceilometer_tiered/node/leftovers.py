"""What is left on a node once the plugin is out of its files."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ceilometer_tiered.config.conf import DEFAULT_PIPELINE, read_text
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.change import Change, backup_of
from ceilometer_tiered.node.conf_file import conf_files, unsetting
from ceilometer_tiered.node.ledger_sink import without_definitions, without_ledger
from ceilometer_tiered.node.service import call_service
from ceilometer_tiered.node.site import Site
from ceilometer_tiered.node.state import removing_checks, state_files, units_of, writing
from ceilometer_tiered.node.switch import (
    MADE_BY_US,
    event_definitions_of,
    event_pipeline_of,
    is_enabled,
)


@dataclass(frozen=True)
class Leftover:
    """With neither a change nor files to remove, it is the admin's own."""

    what: str
    change: Change | None = None
    files: Sequence[Path] = ()

    @property
    def is_removable(self) -> bool:
        return bool(self.change or self.files)

    def remove(self) -> None:
        if self.change:
            self.change.apply()
            self.change.drop_backup()
        for path in self.files:
            with writing(path):
                path.unlink(missing_ok=True)
        emptied = [*self.files, *([self.change.path] if self.change else ())]
        for folder in {path.parent for path in emptied if path.suffix != ".yaml"}:
            with suppress(OSError):
                folder.rmdir()


def leftovers(site: Site) -> Iterator[Leftover]:
    events = event_pipeline_of(site) if site.pipeline and not site.only_files else None
    for path in filter(None, (site.pipeline, events)):
        harm = "which fills its queue once the service is stopped"
        yield from _ledger_in(path, f"The usage ledger's sink in {path}, {harm}", without_ledger)
    if events and (defined := event_definitions_of(site)):
        yield from _ledger_in(
            defined, f"The usage ledger's events in {defined}", without_definitions
        )
    if site.only_files or not conf_files(site.conf):
        return
    for change in removing_checks(site.units, units_of(site)):
        yield Leftover(f"The pre-start check in {change.path}", change)
    if is_enabled(site.conf, but=(site.polling, site.pipeline)):
        return
    if files := state_files(site):
        yield Leftover(f"The agents' state in {files[0].parent}", files=files)
    for change in unsetting(site.conf):
        yield Leftover(f"[tiered] in {change.path}", change)
    backups = (backup_of(path) for path in (site.polling, site.pipeline) if path)
    for path in (Path(site.conf.tiered.plan_file), *backups):
        if path.exists():
            yield Leftover(str(path))


def _ledger_in(path: Path, what: str, without: Callable[[Path, str], str]) -> Iterator[Leftover]:
    before = read_text(path) if path.exists() else None
    if before is None or (after := without(path, before)) == before:
        return
    default = DEFAULT_PIPELINE.with_name(path.name)
    is_default = default.exists() and after.removeprefix(MADE_BY_US) == read_text(default)
    yield Leftover(what, Change(path, before, None if is_default else after))


def retire(site: Site, timeout: float) -> None:
    """Tell the service that this host's agents will fall silent, so that no alert fires."""
    files = [name for name in ("polling", "pipeline") if getattr(site, name)]
    arguments = {"host": site.conf.host, "files": files, "at": int(time.time())}
    try:
        call_service(site.conf, timeout, "retire", **arguments)
    except TieredError:
        raise TieredError(
            "the service could not be told, so it will take this host's agents for silent",
            "Run 'tierctl agent forget NAME' for each, once they have restarted",
        ) from None
