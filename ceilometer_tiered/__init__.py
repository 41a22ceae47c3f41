"""All that a Ceilometer node runs. docs/architecture.md says what is public."""
