"""The demo, and its synthetic fleet."""
