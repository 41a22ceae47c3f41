"""An agent's account of what it sent beside stock, for the service, the log and a file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from oslo_log import log

from ceilometer_tiered.agent.outbox import Sent
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.sampler import Spikes, TrialTally
from ceilometer_tiered.core.times import HOUR, format_time
from ceilometer_tiered.delivery.states import Feature
from ceilometer_tiered.files import replacing

LOG = log.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """The counts are of the agent's `run`, which began at `since`."""

    run: str
    since: float
    until: float
    tick: int
    ticks: int = 0
    # Stock's readings that were taken, whether or not they go on the bus, and when the last was.
    readings: int = 0
    newest: float | None = None
    fast_readings: int = 0
    skipped: int = 0
    sent: Sent = field(default_factory=Sent)
    # "off" with nothing to send or no bus, and "failed" while it sends as stock does.
    batches: Feature = field(default_factory=Feature)
    # "off", "unavailable", or "failed" while stock's pollsters are asked in its place.
    watch: Feature = field(default_factory=Feature)
    watched_series: int = 0
    unwatched_meters: tuple[str, ...] = ()
    # Readings between default intervals: "off", or "unavailable" with no sink that can hold them.
    fast: Feature = field(default_factory=Feature)
    intervals: Mapping[str, int] = field(default_factory=dict)
    calls: Mapping[str, str] = field(default_factory=dict)
    # With their names, if they have any.
    owners: Mapping[str, str | None] = field(default_factory=dict)
    # Of the control group.
    spikes: Spikes = field(default_factory=Spikes)
    # What would have been read, stored and got wrong, but for shadow mode.
    in_shadow: TrialTally = field(default_factory=TrialTally)
    skip_polls: bool = False
    has_plan: bool = False
    shadow: bool = False
    suspended: bool = False

    def as_document(self) -> dict[str, object]:
        sent = self.sent
        watched = {"series": self.watched_series, "unwatched_meters": list(self.unwatched_meters)}
        return {
            "format": 1,
            "shadow": self.shadow,
            "has_plan": self.has_plan,
            "since": format_time(self.since),
            "until": format_time(self.until),
            "ticks": self.ticks,
            "stock": {
                "polls": self.readings + self.skipped,
                "messages": sent.stock_messages,
                "bytes": sent.stock_bytes,
            },
            "tiered": {
                "polls": self.readings + self.fast_readings,
                "messages": sent.messages,
                "bytes": sent.bytes,
            },
            "batches": asdict(self.batches) | {"sent": sent.batches},
            "watch": asdict(self.watch) | watched,
            "fast": asdict(self.fast) | {"readings": self.fast_readings},
            "spikes": asdict(self.spikes),
            "in_shadow": asdict(self.in_shadow) if self.shadow else None,
        }


class Reporter:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._logged_at: float | None = None
        self._failing = False

    def keep(self, report: Report, last: bool = False) -> None:
        if last or abs(report.until - (self._logged_at or report.since)) >= HOUR:
            self._logged_at = report.until
            LOG.info(
                "Since %s, took %d readings and %d faster ones. Sent %d messages of %d bytes, "
                "where stock would have sent %d of %d.",
                format_time(report.since),
                report.readings,
                report.fast_readings,
                report.sent.messages,
                report.sent.bytes,
                report.sent.stock_messages,
                report.sent.stock_bytes,
            )
        if self._path:
            self._write(self._path, report.as_document())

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
