"""Usage: exact aggregates of charged series, and the ledger that keeps them."""
