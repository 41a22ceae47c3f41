"""What outranks a plan: overrides, drift and profiles."""
