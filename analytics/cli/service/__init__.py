"""Commands that run or call the service."""
