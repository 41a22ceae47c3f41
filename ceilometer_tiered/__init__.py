"""Tiered polling for Ceilometer: the part that is installed on every node.

The entry points in pyproject.toml are the public surface. Every module or package whose name
starts with an underscore is private.
"""
