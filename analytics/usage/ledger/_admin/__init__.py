"""Closing, auditing, backing up and expiring."""
