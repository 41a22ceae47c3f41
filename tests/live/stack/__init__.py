"""The real telemetry stack, on loopback ports and in a scratch folder."""
