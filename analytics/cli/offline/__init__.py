"""Commands that work on history and files, with no service."""
