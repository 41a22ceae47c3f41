"""From history to a plan: change points, SAX, clusters, patterns, windows and responses."""
