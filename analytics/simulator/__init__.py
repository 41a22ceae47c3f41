"""Recorded series, played through the decisions that agents run."""

from analytics.simulator._simulator import Simulator, Track, make_simulators, overlap

__all__ = ["Simulator", "Track", "make_simulators", "overlap"]
