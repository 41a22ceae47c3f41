"""The self-contained page that shows what tiering would save."""

from analytics.report._findings import Findings, gather
from analytics.report._outcome import Outcome, fixed_polling, outcome_of
from analytics.report._page import ReportHeader, write_page
from analytics.report._sample import read_sample
from analytics.report._split import choose_split

__all__ = [
    "Findings",
    "Outcome",
    "ReportHeader",
    "choose_split",
    "fixed_polling",
    "gather",
    "outcome_of",
    "read_sample",
    "write_page",
]
