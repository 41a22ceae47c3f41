"""Aodh's alarms, and the series that they read."""
