"""The analytics service: what its API offers, and the workers that run its jobs."""
