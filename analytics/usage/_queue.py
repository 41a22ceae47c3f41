"""The names by which samples reach the ledger."""

USAGE_TOPIC = "ceilometer-tiered-usage"
# The ledger sends these to itself, since oslo.messaging cannot say how long a queue is.
MARKER = "tiered.usage.marker"
