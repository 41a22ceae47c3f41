"""The `tierctl` command."""

import io
import sys
from collections.abc import Sequence

from ceilometer_tiered.cli.app import Tierctl


def main(argv: Sequence[str] | None = None) -> int:
    # Files are UTF-8 whatever the locale, and so is output, which may be redirected to one.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    return Tierctl(arguments).run(arguments)
