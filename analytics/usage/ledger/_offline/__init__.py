"""Usage from files and servers, by the ledger's own code and with no database."""
