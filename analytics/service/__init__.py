"""The analytics service: what its API offers, and the worker that keeps the loop closed."""
