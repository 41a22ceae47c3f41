"""Learning in the service: what is read, what is due, and what is applied unattended."""
