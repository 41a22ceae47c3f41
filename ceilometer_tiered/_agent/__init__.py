"""Adapts the core to Ceilometer's polling agent."""
