"""The service's processes, and their configuration."""
