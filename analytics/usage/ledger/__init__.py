"""The usage ledger: taking samples in, answering queries, closing months and auditing them."""
