"""The service left to itself for months, on a simulated cloud."""
