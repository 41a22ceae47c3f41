"""`tierctl verify`."""

import argparse
import logging
import time
from collections.abc import Iterable

from analytics.cli._options.values import count_argument
from analytics.cli._output import TableCommand
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.diagnostics import add_conf, add_timeout, describe

LOG = logging.getLogger(__name__)


class Verify(TableCommand):
    """Compare Gnocchi's filled answers with a control group that is kept at full rate."""

    columns = (
        *("meter", "series", "compared", "missing", "wrong", "worst"),
        *("samples", "points", "bytes"),
    )

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.epilog = (
            "worst is the largest error as a share of its tolerance. samples, points and bytes "
            "are shares of stock's. Exits with 1 if any point is missing or wrong."
        )
        add_conf(parser)
        parser.add_argument(
            "--hours", type=count_argument, default=24, help="how far back (default: 24)"
        )
        add_timeout(parser)
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        self._faults = 0
        super().run(parsed_args)
        if self._faults:
            LOG.error("%d points are missing or wrong. Run 'tierctl doctor'.", self._faults)
        return 1 if self._faults else 0

    def rows(self, args: argparse.Namespace) -> Iterable[list[object]]:
        from analytics.rollout import Verification, require_add_on, verify
        from ceilometer_tiered.checks import connect_to_gnocchi
        from ceilometer_tiered.config import read_conf

        conf, now = read_conf(args), int(time.time())
        require_add_on(conf, args.timeout)
        try:
            gnocchi = connect_to_gnocchi(conf, args.timeout)
            results = verify(gnocchi, max(0, now - args.hours * HOUR), now)
        except TieredError:
            raise
        except Exception as error:
            cause = f"Gnocchi cannot be read: {describe(error)}"
            raise TieredError(cause, "Check its log, or raise --timeout") from None
        total = sum(results.values(), Verification())
        self._faults = total.faults
        for meter, each in (*results.items(), ("all", total)):
            shares = (
                min(each.worst, 1e9),
                each.samples_sent / each.readings,
                each.points_stored / max(1, each.stock_points),
                each.bytes_stored / max(1, each.stock_bytes),
            )
            counts = (each.series, each.readings, each.missing, each.wrong)
            yield [meter, *counts, *(round(share, 3) for share in shares)]
