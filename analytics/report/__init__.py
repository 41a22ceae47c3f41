"""The self-contained page that shows what the plugin would save, see and give up on a history."""

from analytics.report.findings import Findings, gather
from analytics.report.page import ReportHeader, write_page
from analytics.report.sample import choose_split, read_sample
from analytics.report.story import tell

__all__ = [
    "Findings",
    "ReportHeader",
    "choose_split",
    "gather",
    "read_sample",
    "tell",
    "write_page",
]
