"""Each link from an agent to a reader: what it runs with, and whether samples get through it."""
