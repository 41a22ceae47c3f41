"""A node's ceilometer.conf, polling.yaml and pipeline.yaml, read as its agents read them."""
