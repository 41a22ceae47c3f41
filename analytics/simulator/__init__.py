"""Recorded series, played through the decisions that agents run."""

from analytics.simulator._simulator import AgentOptions, Simulator, make_simulators, overlap
from analytics.simulator._track import Track

__all__ = ["AgentOptions", "Simulator", "Track", "make_simulators", "overlap"]
