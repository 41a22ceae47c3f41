"""Where history is, and how its files are to be read. Quick to import, for --help.

`series` has the recorded series, and `sources` reads them.
"""

from analytics.history.dialect import Dialect
from analytics.history.files.columns import parse_assignment
from analytics.history.files.folders import may_hold_history
from analytics.history.location import InGnocchi, parse_location

__all__ = ["Dialect", "InGnocchi", "may_hold_history", "parse_assignment", "parse_location"]
