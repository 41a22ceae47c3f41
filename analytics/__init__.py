"""The controller's side of ceilometer-tiered, installed by the `analytics` extra."""
