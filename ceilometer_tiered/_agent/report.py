"""An agent's account of what it saved, for the log and for a file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from pathlib import Path

from oslo_log import log

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.sampling import PollCost, PollCounters
from ceilometer_tiered.core.times import HOUR, format_time
from ceilometer_tiered.files import replacing

LOG = log.getLogger(__name__)


def total(counters: Sequence[PollCounters]) -> PollCounters:
    rows = map(astuple, [PollCounters.empty(), *counters])
    stock, tiered, *others = zip(*rows, strict=True)
    costs = [PollCost(*map(sum, zip(*each, strict=True))) for each in (stock, tiered)]
    return PollCounters(costs[0], costs[1], *map(sum, others))


class Reporter:
    def __init__(self, path: Path | None, shadow: bool, since: float) -> None:
        self._path = path
        self._shadow = shadow
        self._since = self._logged_at = since
        self._failing = False

    def enter(self, shadow: bool, now: float) -> None:
        if shadow != self._shadow:
            LOG.info("%s", "In shadow mode from now." if shadow else "Live from now.")
            self._shadow, self._since = shadow, now

    def report(
        self,
        counters: PollCounters,
        now: float,
        has_plan: bool,
        watch: Mapping[str, object],
        last: bool = False,
    ) -> dict[str, object]:
        if last or abs(now - self._logged_at) >= HOUR:
            self._logged_at = now
            LOG.info("%s", self._sentence(counters))
        document = self._document(counters, now, has_plan) | {"watch": watch}
        if self._path:
            self._write(self._path, document)
        return document

    def _sentence(self, counters: PollCounters) -> str:
        stock, tiered = counters.stock, counters.tiered
        verb = "would have sent" if self._shadow else "sent"
        wrong = (
            f" A reader would have been wrong at {counters.wrong_by_fleet} samples by the fleet's "
            f"tolerance, and {counters.wrong_by_own} by each series' own. It would have missed "
            f"{counters.missed} of {counters.anomalies} anomalies."
        )
        return (
            f"Since {format_time(self._since)} tiered polling {verb} {tiered.messages} of stock's "
            f"{stock.messages} messages, with {tiered.polls} of {stock.polls} polls and "
            f"{tiered.calls} of {stock.calls} calls. Restoring stores all of stock's points; "
            f"without it, {counters.sparse_points}.{wrong if self._shadow else ''}"
        )

    def _document(self, counters: PollCounters, now: float, has_plan: bool) -> dict[str, object]:
        points = counters.stock.messages
        wrong = {"fleet": counters.wrong_by_fleet, "own": counters.wrong_by_own}
        return {
            "format": 1,
            "shadow": self._shadow,
            "has_plan": has_plan,
            "since": format_time(self._since),
            "until": format_time(now),
            "stock": asdict(counters.stock) | {"stored_points": points},
            "tiered": asdict(counters.tiered)
            | {"stored_points": points, "stored_points_without_restoring": counters.sparse_points},
            "anomalies": counters.anomalies if self._shadow else None,
            "missed": counters.missed if self._shadow else None,
            "wrong": wrong if self._shadow else None,
        }

    def _write(self, path: Path, document: dict[str, object]) -> None:
        try:
            # The next tick writes it again, so polling need not wait for a busy disk.
            with replacing(path, durable=False) as scratch:
                scratch.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
        except TieredError as error:
            if not self._failing:
                LOG.warning("No report is kept: %s", error)
            self._failing = True
        else:
            self._failing = False
