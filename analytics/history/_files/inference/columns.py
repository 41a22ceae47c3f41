"""What people and tools call the columns of history."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ceilometer_tiered.core import TieredError, suggest

REQUIRED = ("timestamp", "resource_id", "meter", "value")
METADATA = "metadata."
IGNORE = "ignore"
# Tells apart the sets of Prometheus labels under which one series was scraped.
LABEL_SET = "label_set"
# Says which series a row is of, but not whether by its meter or its resource.
NAME = "name"

# Where a table has several names of one role, the first here counts.
_SYNONYMS = {
    "timestamp": "timestamp datetime timestamputc timeutc datetimeutc utc ts epoch unixtime "
    "unixtimestamp epochtime epochseconds epochms timestampms timestampns timestamps timems "
    "date time times sampletime recordedat collectedat measuredat eventtime periodstart "
    "starttime clock day ds",
    "resource_id": "resourceid resource resourceuuid instanceid instanceuuid vmid vmuuid "
    "serverid machineid uuid resourcename instance instancename vm vmname server servername "
    "machine entity entityid hostname host hostid node nodename nodeid",
    "meter": "meter metername metric metricname countername counter field measurement variable "
    "kpi metricid",
    "value": "value countervolume metricvalue values val volume measure reading y average avg mean",
    "type": "type countertype metertype metrictype sampletype kind",
    "unit": "unit counterunit units",
    "project_id": "projectid project tenantid tenant",
    "granularity": "granularity",
    NAME: "name series seriesname target label",
}
_RANKED = {
    spelling: (role, rank)
    for role, spellings in _SYNONYMS.items()
    for rank, spelling in enumerate(spellings.split())
}
_ASSIGNABLE = (*(role for role in _SYNONYMS if role != NAME), IGNORE)
_METADATA = re.compile(r"(?:resource_)?metadata\.", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]\s*$")


def squeezed(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).lower()


def role_of(header: str) -> str | None:
    """What a header stands for, in any case and spacing, and with any unit after it."""
    return _ranked(header)[0]


def _ranked(header: str) -> tuple[str | None, int]:
    header = header.strip()
    if prefix := _METADATA.match(header):
        return METADATA + header[prefix.end() :], 0
    return _RANKED.get(squeezed(_IN_BRACKETS.sub("", header)), (None, 0))


def named_columns(headers: Sequence[str]) -> dict[str, list[int]]:
    """The columns whose names fit each role, the likeliest first."""
    found = defaultdict(list)
    for (role, _), index in sorted(
        ((_ranked(header), index) for index, header in enumerate(headers)),
        key=lambda each: each[0][1],
    ):
        if role:
            found[role].append(index)
    return dict(found)


def find_columns(headers: Sequence[str]) -> dict[str, int]:
    """The columns of a table in the plain form, whose headers alone tell."""
    found = {}
    for index, header in enumerate(headers):
        role, rank = _ranked(header)
        if role is None or rank or role in found or role in ("granularity", NAME):
            raise TieredError(f"{header!r} is no column of the plain form", "Remove or rename it")
        found[role] = index
    if missing := [role for role in REQUIRED if role not in found]:
        raise TieredError(f"no column is named {' or '.join(missing)}", "Add it")
    return found


def parse_assignment(text: str) -> tuple[str, str]:
    role, equals, header = (part.strip() for part in text.partition("="))
    if not (equals and header):
        raise TieredError(f"{text!r} is not ROLE=HEADER", "Write it like timestamp=When")
    known = role_of(role) or role.lower()
    if known not in _ASSIGNABLE and not known.startswith(METADATA):
        raise TieredError(f"no column has the role {role!r}", suggest(role, _ASSIGNABLE))
    return known, header


def position_of(wanted: str, headers: Sequence[str]) -> int | None:
    """The column that a user means, by its header or else its number from 1."""
    for same in (str.strip, str.casefold, squeezed):
        spellings = [same(header) for header in headers]
        if same(wanted) and same(wanted) in spellings:
            return spellings.index(same(wanted))
    numbers = [str(number) for number in range(1, len(headers) + 1)]
    return numbers.index(wanted) if wanted in numbers else None


def listed(headers: Sequence[str]) -> str:
    rest = f" and {len(headers) - 8} more" if len(headers) > 8 else ""
    return ", ".join(repr(header.strip()[:40]) for header in headers[:8]) + rest
