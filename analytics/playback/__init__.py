"""Released as an empty package, so it stays importable. See `analytics.simulator`."""
