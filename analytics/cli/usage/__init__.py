"""Commands for billing."""
