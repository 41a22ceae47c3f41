"""Sources that fill in profiles: inventories, billing, alarms, correlation and metadata."""
