"""From a series' readings to its quantities. Knows no database."""
