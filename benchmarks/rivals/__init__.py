"""Misses against polls, for the product and for other ways to poll less."""
