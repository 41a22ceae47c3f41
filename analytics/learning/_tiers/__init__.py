"""Clustering the fleet into tiers, and scheduling them within the budget."""
