"""Playing history through the decisions that agents run, and scoring the result."""

from analytics.replay.log import write_log
from analytics.replay.miss_rate import budget_for
from analytics.replay.previews import Preview, preview
from analytics.replay.scoring import Score, at_fixed_interval, score, sum_errors, yardsticks
from analytics.replay.trial import ReplaySetup, play, without_warnings

__all__ = [
    "Preview",
    "ReplaySetup",
    "Score",
    "at_fixed_interval",
    "budget_for",
    "play",
    "preview",
    "score",
    "sum_errors",
    "without_warnings",
    "write_log",
    "yardsticks",
]
