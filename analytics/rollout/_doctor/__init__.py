"""Doctor's checks."""
