"""A synthetic fleet, to see the product work without a cloud."""
