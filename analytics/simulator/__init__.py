"""Recorded series, played through the decisions that agents run."""

from analytics.simulator.agent import AgentOptions, Simulator, make_simulators
from analytics.simulator.track import Track

__all__ = ["AgentOptions", "Simulator", "Track", "make_simulators"]
