"""The repairs of `doctor --fix`. Each returns a function that makes it, and says what it did."""

from collections.abc import Callable, Sequence
from pathlib import Path

from analytics.rollout._editing.change import Change
from analytics.rollout._editing.folders import make_folder
from analytics.rollout._editing.ledger import with_ledger
from analytics.rollout._editing.options import setting
from analytics.rollout._editing.pipeline import enable_pipeline
from analytics.rollout._site import Site
from ceilometer_tiered.config import read_text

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
        return self._pipeline(enable_pipeline, "wrap its publishers")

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
