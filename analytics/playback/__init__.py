"""Recorded series, played through the decisions that agents run."""
