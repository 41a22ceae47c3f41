"""The controller's side of ceilometer-tiered, installed by the `analytics` extra.

`tierctl` is the public surface. Every module whose name starts with an underscore is private.
"""
