"""Recorded series, from files, Gnocchi and Prometheus. `sources` reads them."""
