"""Commands that work on a node's Ceilometer files."""
