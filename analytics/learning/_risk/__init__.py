"""Fitting the model of the next change, and its threshold."""
