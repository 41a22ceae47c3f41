"""Which column of a table is which."""

import re
from collections.abc import Sequence

from ceilometer_tiered._core.errors import TieredError

REQUIRED = ("timestamp", "resource_id", "meter", "value")
METADATA = "metadata."
_OPTIONAL = ("type", "unit", "project_id")
_BY_SPELLING = {name.replace("_", ""): name for name in (*REQUIRED, *_OPTIONAL)}


def column_name(header: str) -> str | None:
    """The plain form's name for a header, in any case and spacing, or None if it has none."""
    header = header.strip()
    if header.lower().startswith(METADATA):
        return METADATA + header[len(METADATA) :]
    return _BY_SPELLING.get(re.sub(r"[\W_]+", "", header).lower())


def find_columns(headers: Sequence[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for index, header in enumerate(headers):
        name = column_name(header)
        if name in found:
            raise TieredError(f"two columns are named {name!r}", "Remove or rename one")
        if name:
            found[name] = index
    if missing := [name for name in REQUIRED if name not in found]:
        seen = ", ".join(repr(header.strip()[:40]) for header in headers[:12])
        raise TieredError(
            f"no column is named {' or '.join(missing)}; found {seen}",
            f"Give one row for each sample, with the columns {', '.join(REQUIRED)}",
        )
    return found
