"""Text for people to read: numbers in words, and users' text made harmless where it is shown."""

import re

# Lone surrogates cannot be written, and the others are invisible or turn text round.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A formula, also after blanks or a separator, since a spreadsheet may split at those too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_MOST_DECIMALS = 3


def printable(text: str, keep: str = "") -> str:
    """The text with its control characters written as escapes, except for those in `keep`."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """The text of a CSV cell, with an apostrophe before whatever a spreadsheet would run."""
    return _FORMULA.sub(r"\1'", text)


def plural(number: int, noun: str, nouns: str = "") -> str:
    """A count with its noun, such as 1 tier or 1,200 tiers. `nouns` is an irregular plural."""
    return f"{number:,} {noun if number == 1 else nouns or f'{noun}s'}"


def percent(share: float, decimals: int | None = None) -> str:
    """A share as a percentage, never rounded to none or to all, which would be a different claim.

    Without `decimals`, it has as many as its size calls for.
    """
    places = _MOST_DECIMALS if decimals is None else decimals
    least = 10.0 ** -(places + 2)
    if 0 < share < least:
        return f"<{least:.{places}%}"
    if decimals is not None:
        return f">{1 - least:.{places}%}" if 1 - least < share < 1 else f"{share:.{places}%}"
    if 0.99 < share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"
