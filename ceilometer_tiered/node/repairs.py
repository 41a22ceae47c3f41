"""The repairs of `doctor --fix`. Each returns a function that makes it, and says what it did."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ceilometer_tiered.config.conf import read_text
from ceilometer_tiered.node.change import Change
from ceilometer_tiered.node.conf_file import setting
from ceilometer_tiered.node.ledger_sink import with_ledger
from ceilometer_tiered.node.pipeline_file import enable_pipeline
from ceilometer_tiered.node.site import Site
from ceilometer_tiered.node.state import make_folder

Repair = Callable[[], str]


class Repairs:
    def __init__(self, site: Site) -> None:
        self._site = site

    def folder(self, path: Path) -> Repair:
        def repair() -> str:
            make_folder(path, self._site)
            return f"Made {path}."

        return repair

    def option(self, section: str, name: str, value: str) -> Repair:
        def repair() -> str:
            [change] = setting(self._site.conf, section, {name: value})
            return f"{_made(change)}, to set [{section}] {name} = {value}. Restart the agents."

        return repair

    def wrapping(self) -> Repair | None:
        return self._pipeline(enable_pipeline, "wrap its Gnocchi publishers")

    def feeding_ledger(self, meters: Sequence[str]) -> Repair | None:
        def edit(path: Path, text: str) -> str:
            return with_ledger(path, text, "meters", meters)

        return self._pipeline(edit, f"send the ledger {', '.join(meters)}")

    def _pipeline(self, edit: Callable[[Path, str], str], purpose: str) -> Repair | None:
        path = self._site.pipeline
        if not (path and path.exists()):
            return None

        def repair() -> str:
            change = Change(path, read_text(path), edit(path, read_text(path)))
            return f"{_made(change)}, to {purpose}. Restart the notification agent."

        return repair


def _made(change: Change) -> str:
    change.back_up()
    change.apply()
    return f"Wrote {change.path}"
