"""What an answer has lost since a release. It may gain keys."""

import math


def losses(released, today, place=""):
    """Yields a line for each value that is missing or has changed."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from losses(value, today[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is missing"
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from losses(*pair, f"{place}/{index}")
    elif not _is_same(released, today):
        yield f"{place} was {released!r}, and is {today!r}"


def _is_same(released, today):
    if isinstance(released, float) and isinstance(today, float):
        # The last digits of a logarithm depend on the C library.
        return math.isclose(released, today, rel_tol=1e-12)
    return released == today and isinstance(released, bool) == isinstance(today, bool)
