"""From files to series."""
