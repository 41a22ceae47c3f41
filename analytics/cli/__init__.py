"""The `tierctl` command."""

import sys
from collections.abc import Sequence

from analytics.cli._app import Tierctl

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    return Tierctl().run(list(sys.argv[1:] if argv is None else argv) or ["--help"])
