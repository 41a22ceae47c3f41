"""Editing polling.yaml and pipeline.yaml, with their comments and layout kept."""
