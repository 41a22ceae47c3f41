"""Users' text, kept as text in terminals, pages and spreadsheets."""

import re

# Lone surrogates cannot be written, and the others are invisible or turn text round.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A formula, also after blanks or a separator, since a spreadsheet may split at those too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def printable(text: str, keep: str = "") -> str:
    """The text with its control characters written as escapes, except for those in `keep`."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """The text of a CSV cell, with an apostrophe before whatever a spreadsheet would run."""
    return _FORMULA.sub(r"\1'", text)
