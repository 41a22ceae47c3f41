"""Playing history through the samplers that agents run, and scoring the result."""

from analytics.replay._log import write_log
from analytics.replay._miss_rate import budget_for
from analytics.replay._preview import Preview, preview
from analytics.replay._reader import sum_errors
from analytics.replay._replay import (
    Replay,
    ReplaySetup,
    replay,
    replay_without_plan,
    without_warnings,
)
from analytics.replay._savings import Savings, savings
from analytics.replay._score import Score, score

__all__ = [
    "Preview",
    "Replay",
    "ReplaySetup",
    "Savings",
    "Score",
    "budget_for",
    "preview",
    "replay",
    "replay_without_plan",
    "savings",
    "score",
    "sum_errors",
    "without_warnings",
    "write_log",
]
