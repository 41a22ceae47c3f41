"""From samples on the bus to rows."""
