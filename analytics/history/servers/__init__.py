"""History from servers, and its cache."""
