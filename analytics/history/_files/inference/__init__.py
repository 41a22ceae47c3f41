"""Working out what a table's columns and cells hold."""
