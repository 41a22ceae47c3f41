"""A synthetic fleet, to see the product work without a cloud."""

from analytics.demo._demo import run_demo

__all__ = ["run_demo"]
