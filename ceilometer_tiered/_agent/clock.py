"""The clock that the agent stamps samples with, and its way of writing times."""

from datetime import UTC, datetime

from oslo_utils import timeutils


def read_clock() -> float:
    return timeutils.utcnow(with_timezone=True).timestamp()


def as_timestamp(seconds: float) -> str:
    """In UTC with no zone, as on every polled sample."""
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat()
