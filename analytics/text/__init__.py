"""Text for people to read: numbers in words, and users' text made harmless where it is shown."""

from analytics.text._escaping import printable, spreadsheet_text
from analytics.text._numbers import percent, plural

__all__ = ["percent", "plural", "printable", "spreadsheet_text"]
