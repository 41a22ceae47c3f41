"""History from Gnocchi."""
