"""`tierctl history show`."""

import argparse
from collections.abc import Iterator
from functools import partial

from analytics.cli.options import add_history, add_scratch, no_samples, source_from
from ceilometer_tiered.cli.output import TableCommand
from ceilometer_tiered.core.times import format_time


class ShowHistory(TableCommand):
    """List the series in a history."""

    columns = ("resource_id", "meter", "samples", "first", "last", "step", "min", "max")

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_history(parser)
        add_scratch(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        source = source_from(args)
        # Files give each series whole, so only one need be held at a time.
        read = source.read if source.is_remote else partial(source.parts, scratch=args.scratch)
        rows = [
            (
                *series.key,
                len(series.times),
                format_time(int(series.times[0])),
                format_time(int(series.times[-1])),
                series.step,
                float(series.values.min()),
                float(series.values.max()),
            )
            for series in read(args.since, None)
        ]
        if not rows:
            raise no_samples()
        return iter(rows)
