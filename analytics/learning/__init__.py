"""From history to a plan: change points, SAX, clusters and schedules."""
