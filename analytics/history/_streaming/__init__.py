"""History that does not fit in memory, by way of temporary files."""
