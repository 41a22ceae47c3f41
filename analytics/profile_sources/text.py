"""Other people's text, made safe for selectors, names and warnings."""

import glob
from collections.abc import Iterable

from ceilometer_tiered.core.policy import Globs
from ceilometer_tiered.core.text import printable

_LONGEST_SHOWN = 80
_MOST_WARNINGS = 20


def literals(texts: Iterable[str]) -> Globs:
    """Globs that fit just these texts. Mind that a selector reads none as 'any'."""
    return tuple(sorted(set(map(glob.escape, texts))))


def is_name(text: str) -> bool:
    """Whether a meter or a project could be called this. Profiles refuse a comma in either."""
    return bool(text) and text.isprintable() and "," not in text


def shown(text: str) -> str:
    short = text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
    return printable(short)


def some_of(texts: Iterable[str], most: int = 5) -> str:
    ordered = sorted(texts)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(map(shown, ordered[:most])) + rest


def capped(warnings: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(warnings))
    if (rest := len(distinct) - _MOST_WARNINGS) > 0:
        return (*distinct[:_MOST_WARNINGS], f"and {rest} more")
    return distinct
