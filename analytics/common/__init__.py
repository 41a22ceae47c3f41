"""Plumbing that several packages use."""
