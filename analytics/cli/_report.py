"""tierctl report."""

from cliff.command import Command


class Report(Command):
    """Write one page that shows what tiering would save and miss on a history."""
