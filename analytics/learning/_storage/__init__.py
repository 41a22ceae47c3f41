"""Storage rules, and the correlations that followers rely on."""
