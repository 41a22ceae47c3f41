"""The usage ledger, as the service runs it."""
