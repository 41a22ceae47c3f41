"""Switching the plugin on and off, and finding what would go wrong. Needs only the base install."""
