"""Stored plans, and their series and tiers."""
