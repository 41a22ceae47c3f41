"""`tierctl history show`."""

import argparse
from collections.abc import Iterator

from analytics.cli._options.history import add_history, history_from
from analytics.cli._output import TableCommand
from ceilometer_tiered.core.times import format_time


class ShowHistory(TableCommand):
    """List the series in a history."""

    columns = ("resource_id", "meter", "samples", "first", "last", "step", "min", "max")

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_history(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        for series in history_from(args):
            yield (
                *series.key,
                len(series.times),
                format_time(int(series.times[0])),
                format_time(int(series.times[-1])),
                series.step,
                float(series.values.min()),
                float(series.values.max()),
            )
