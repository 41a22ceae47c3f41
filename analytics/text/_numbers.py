"""Counts and shares as people read them."""

_MOST_DECIMALS = 3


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
