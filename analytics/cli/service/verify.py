"""`tierctl verify`."""

import argparse
import logging
from collections.abc import Iterable, Sequence

from analytics.cli.client import ServiceClient
from analytics.cli.remote import DetailedTableCommand, Remote
from analytics.cli.service.status import describe_fast
from ceilometer_tiered.cli.arguments import count_argument

LOG = logging.getLogger(__name__)


class Verify(Remote, DetailedTableCommand):
    """Show how many of the control group's spikes the tiers saw on this cloud, beside stock."""

    columns = ("polling", "spikes", "seen", "share_seen")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.epilog = (
            "The control group is a few instances that are read at every tick. "
            "Exits with 1 if readers may lack readings."
        )
        parser.add_argument(
            "--hours",
            type=count_argument,
            default=24,
            help="how far back, to the start of that UTC day (default: 24)",
        )

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        return int(self._is_faulty)

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        client = ServiceClient(args)
        status, total = client.get("status"), client.get("savings/total", hours=args.hours)
        self._is_faulty = status["readings"]["state"] == "faulty"
        for each in status["problems"]:
            if each["critical"]:
                LOG.error("%s. %s.", each["what"], each["remedy"])
        if not (spikes := total["spikes"]):
            self.notes = ["The control group has had no spike yet.", *describe_fast(status["fast"])]
            return []
        more = total["fast_readings"] / max(total["readings"], 1)
        self.notes = [f"Since {total['since']}, the tiers added {more:.0%} to stock's readings."]
        seen = {name: total[f"spikes_by_{name}"] for name in ("stock", "tiers")}
        return [(name, spikes, count, round(count / spikes, 3)) for name, count in seen.items()]
