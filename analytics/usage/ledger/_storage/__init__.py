"""The ledger's tables, read and written."""
