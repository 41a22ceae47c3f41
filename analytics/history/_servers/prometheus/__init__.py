"""History from Prometheus."""
