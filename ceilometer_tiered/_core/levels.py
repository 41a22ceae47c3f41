"""Readings turned into the level by which a series is judged."""

from ceilometer_tiered._core.series import Kind


class RateMeter:
    """The rate per second of a counter or a delta, since the reading before."""

    __slots__ = ("_at", "_cumulative", "_value")

    def __init__(self, kind: Kind) -> None:
        self._cumulative = kind is Kind.CUMULATIVE
        self._at: float | None = None
        self._value: float = 0

    def rate(self, value: float, at: float) -> float | None:
        """None where no rate can be known: at first, across a reset, or if the clock went back."""
        before, since = self._value, self._at
        self._value, self._at = value, at
        if since is None or at <= since:
            return None
        if not self._cumulative:
            return value / (at - since)
        return (value - before) / (at - since) if value >= before else None
