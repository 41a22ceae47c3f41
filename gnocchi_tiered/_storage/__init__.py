"""What runs inside Gnocchi."""
