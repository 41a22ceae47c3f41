"""Usage: billing periods, exact amounts and queries.

`rules` turns readings into rows, and `ledger` keeps them. `calculation` is for plugins, and
`collector` is CloudKitty's.
"""
