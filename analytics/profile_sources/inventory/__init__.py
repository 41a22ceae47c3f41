"""Inventories, in each of their formats."""
